"""`show`, laid out."""

from collections.abc import Sequence

from perfdb.git import DIRTY, short_name
from perfdb.queries.show import RunDetail
from perfdb.records import Origin, Result, Run
from perfdb.report.sheet import Column, Sheet, Table, Toned, Verbatim
from perfdb.safety.text import shorten
from perfdb.settings.context import ENV
from perfdb.terms.params import param_text
from perfdb.terms.times import show_time
from perfdb.terms.units import show_value

_MOST_IDS = 8
_LONGEST_LINE = 120
_FACTS = (Column("fact"), Column("value", shrinks=True), Column("from"))
_RESULTS = (
    Column("metric", shrinks=True),
    Column("value", numeric=True),
    Column("better"),
    Column("samples", numeric=True),
    Column("line", numeric=True),
    Column("printed as", drop=1),
)


def run_detail_sheet(detail: RunDetail) -> Sheet:
    run, source = detail.run, detail.source.source
    status = (
        Toned(f"Run {run.id}: ok", "strong")
        if run.failure is None
        else Toned(f"Run {run.id} failed: {run.failure}", "bad")
    )
    command = run.env.get("command")
    quoted = [f"{number:>6}  {_excerpt(text.strip())}" for number, text in sorted(detail.lines.items())]
    return [
        status,
        Table(_FACTS, [fact for fact in run_facts(run) if fact[:2] != ["command", command]]),
        *[f"Command: {command}"] * bool(command),  # A table would cut it short, and it is there to be copied.
        "",
        Table(_RESULTS, [_result_cells(result, detail.line_of(result)) for result in run.results]),
        "",
        Toned(f"{source.path} ({source.format})", "strong"),
        Verbatim(quoted) if detail.source.kept else "The database keeps no copy of this file.",
        *map(str, source.warnings),
        *[_others_note(detail.others)] * bool(detail.others),
    ]


def _excerpt(line: str) -> str:
    """Each of perfdb's own rows repeats the run's facts, which are shown above, before it comes to its result."""
    _, *results = line.split('"metric":')
    if len(line) <= _LONGEST_LINE or len(results) != 1 or '"value":' not in results[0][:_LONGEST_LINE]:
        return shorten(line, 2 * _LONGEST_LINE)
    return f'{{… "metric":{results[0][:_LONGEST_LINE]}{"…" * (len(results[0]) > _LONGEST_LINE)}'


def _others_note(ids: Sequence[str]) -> Toned:
    shown = ", ".join(id[:8] for id in ids[:_MOST_IDS]) + ", …" * (len(ids) > _MOST_IDS)
    return Toned(f"This is one of {len(ids) + 1:,} runs behind these values. The others: {shown}", "doubt")


def run_facts(run: Run) -> list[list[str]]:
    """(name, value, where it was learnt)."""
    commit = run.commit and f"{short_name(run.commit)}{DIRTY * bool(run.dirty)} {run.commit.subject}".strip()
    context = {"benchmark": run.benchmark, "backend": run.backend, "hardware": run.hardware, "commit": commit}
    context |= {key: param_text(value) for key, value in run.params.items()}
    others = {"time": show_time(run.time), "excluded": run.excluded, "first read from": run.exported_from, **run.env}
    return [
        *([key, value, run.origins.get(key, Origin.FILE).value] for key, value in context.items() if value),
        *([key, value, run.origins.get(ENV + key, "")] for key, value in others.items() if value),
    ]


def _result_cells(result: Result, line: int | None) -> list[str]:
    warmup = f" ({result.warmup} warm-up)" if result.warmup else ""
    return [
        result.metric,
        show_value(result.value, result.unit),
        result.better or "",
        f"{len(result.samples):,}{warmup}" if result.samples else "",
        str(line or ""),
        "(derived)" if result.derived else result.label,
    ]
