"""Lays out `why`, and the few causes that other answers quote."""

from collections.abc import Collection, Sequence

from perfdb.queries.why.answer import MOST_QUOTED, Explanation
from perfdb.queries.why.tree import Branch
from perfdb.report.sheet import Column, Row, Sheet, Table, TableCell, Tone, Toned, Value
from perfdb.report.words import work_title
from perfdb.safety.text import count, shorten
from perfdb.stats.causes.naming import OUTSIDE, Cause
from perfdb.terms.units import Scale, scale_for, show_change

_MOST_CAUSES, _LEAST_ROWS = 12, 5
_LONGEST_NAME, _LONGEST_DETAIL = 80, 80
_MOST_INDENTS, _BAR = 10, 8


def explanation_sheet(explanation: Explanation, *, everything: bool = False) -> Sheet:
    """The step's change and its chief cause, over the causes. `everything` lists each operator."""
    causes = explanation.attribution.causes
    shown = causes if everything else causes[: min(max(len(explanation.causes), _LEAST_ROWS), _MOST_CAUSES)]
    hidden = len(causes) - len(shown)
    closing = [f"Time in one step, from {' and '.join(f'{steps:,}' for steps in explanation.steps)} profiled."]
    if hidden:
        closing.append(f"The rest holds {count(hidden, 'more row')}; --all lists them.")
    first = 1 if explanation.devices else 0
    return [
        *(Toned(note, "doubt") for note in explanation.notes[:first]),
        *([work_title(explanation.workload)] if explanation.workload else []),
        Toned(f"{shorten(explanation.base, 40)}..{shorten(explanation.head, 40)}: {step_words(explanation)}", "strong"),
        finding(explanation),
        *explanation.notes[first:],
        "",
        cause_table(explanation, explanation.with_rest(shown)),
        "",
        Toned(" ".join(closing), "dim"),
    ]


def step_words(explanation: Explanation) -> str:
    """`a step 4.100 ms → 4.610 ms (+12.4%)`."""
    base, head = explanation.attribution.base, explanation.attribution.head
    scale = scale_for("s", base, head)
    change = f" ({show_change(head / base - 1)})" if base else ""
    return f"a step {scale.show(base)} → {scale.show(head)}{change}"


def finding(explanation: Explanation) -> Toned:
    """The chief cause in a sentence, or that there is none."""
    if not explanation.causes:
        return Toned("Nothing stands out.")
    cause = explanation.causes[0]
    return Toned(f"Above all: {cause_words(explanation, cause)}.", _tone(cause))


def cause_words(explanation: Explanation, cause: Cause) -> str:
    """`aten::addmm in fc1 (slower ×1.80), +1.200 ms a step, 85% of the change`."""
    seconds = f"{'+' * (cause.change > 0)}{scale_for('s', cause.change).show(cause.change)} a step"
    share = f", {explanation.share(cause.change):.0%} of the change" * explanation.attribution.has_changed
    return f"{shorten(cause.name, _LONGEST_NAME)} ({what_changed(cause)}), {seconds}{share}"


def what_changed(cause: Cause) -> str:
    """`shape float[64,256] → float[64,1024]`."""
    if cause.kind in ("appeared", "vanished"):
        return cause.kind
    return (
        f"{'in place of' if cause.kind == 'replaced' else cause.kind} {shorten(cause.detail, _LONGEST_DETAIL)}".strip()
    )


def cause_table(explanation: Explanation, causes: Sequence[Cause]) -> Table[Cause]:
    """A row for each cause. A mark tells those that stand out."""
    scale = step_scale(explanation)
    columns = (
        Column(""),
        Column("cause", shrinks=True),
        *time_columns(scale),
        Column("what changed", shrinks=True, cut="wrap"),
    )
    rows = [
        Row(
            [
                Toned(("▲" if cause.change > 0 else "▼") * cause.stands_out, _tone(cause)),
                Toned(shorten(cause.name, _LONGEST_NAME), "" if cause.stands_out else "dim"),
                *time_cells(explanation, scale, cause.base, cause.head, _tone(cause)),
                what_changed(cause),
            ],
            cause,
        )
        for cause in causes
    ]
    return Table(columns, rows)


def tree_table(
    explanation: Explanation, shown: Sequence[Branch], unfolded: Collection[tuple[str, ...]]
) -> Table[Branch]:
    """These branches of the tree, each indented by its depth, with a bar for the size of its change."""
    scale = step_scale(explanation)
    largest = max((abs(branch.head - branch.base) for branch in shown), default=0) or 1
    columns = (
        Column(""),
        Column("module, operator", shrinks=True, cut="end"),
        *time_columns(scale),
        Column("size", drop=3),
        Column("what changed", shrinks=True, cut="end", drop=4),
    )
    rows = []
    for branch in shown:
        change, cause = branch.head - branch.base, branch.cause
        tone: Tone = "dim" if not cause else "bad" if change > 0 else "good"
        fold = "  " if not branch.children else "▾ " if branch.path in unfolded else "▸ "
        cells = [
            Toned(("▲" if change > 0 else "▼") * bool(cause), tone),
            "  " * min(len(branch.path) - 1, _MOST_INDENTS) + fold + shorten(branch.path[-1], _LONGEST_NAME),
            *time_cells(explanation, scale, branch.base, branch.head, tone),
            Toned("█" * round(_BAR * abs(change) / largest), tone),
            what_changed(cause) if cause and branch.path[-1] == (cause.operator or OUTSIDE) else "",
        ]
        rows.append(Row(cells, branch, branch.path))
    return Table(columns, rows)


def quoted_causes(explanation: Explanation) -> Sheet:
    """The top causes, for the report of a regression."""
    title = f"Why {work_title(explanation.workload)} changed" if explanation.workload else "Why"
    if not explanation.causes:
        return ["", f"{title}: nothing stands out in its profiles."]
    return [
        "",
        f"{title}, by its profiles: {step_words(explanation)}",
        cause_table(explanation, explanation.causes[:MOST_QUOTED]),
    ]


def step_scale(explanation: Explanation) -> Scale:
    """The unit in which the parts of this step are shown."""
    return scale_for("s", max(explanation.attribution.base, explanation.attribution.head))


def time_columns(scale: Scale) -> tuple[Column, ...]:
    """Those that `time_cells` fills."""
    return (
        Column(f"base {scale.label}", numeric=True, drop=2),
        Column(f"head {scale.label}", numeric=True, drop=2),
        Column(f"± {scale.label}", numeric=True),
        Column("share", numeric=True),
    )


def time_cells(explanation: Explanation, scale: Scale, base: float, head: float, tone: Tone) -> list[TableCell]:
    """Both times, their difference, and its share. A share of a change that is only noise would mean nothing."""
    step = max(explanation.attribution.base, explanation.attribution.head) / scale.factor
    digits = max(0, 4 - len(f"{step:.0f}"))
    old, new, change = (round(value / scale.factor, digits) + 0.0 for value in (base, head, head - base))
    share = explanation.share(head - base)
    return [
        Value(base, f"{old:,.{digits}f}"),
        Value(head, f"{new:,.{digits}f}"),
        Value(head - base, f"{change:+,.{digits}f}", tone),
        Value(share, f"{round(100 * share):,}%", tone) if explanation.attribution.has_changed else "",
    ]


def _tone(cause: Cause) -> Tone:
    return "dim" if not cause.stands_out else "bad" if cause.change > 0 else "good"
