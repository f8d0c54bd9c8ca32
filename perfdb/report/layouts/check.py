"""`check`, `accept` and `golden`, laid out."""

import shlex
from collections import Counter

from perfdb.queries.check.gate import Gate, GateRow
from perfdb.queries.check.golden import Golden, limit_of
from perfdb.queries.compare.answer import Comparison
from perfdb.report.layouts.compare import body, headline, preamble, span
from perfdb.report.layouts.compare_table import Room
from perfdb.report.renderers.narrow import wrapped
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.report.words import device_word, needing_backend, work_name
from perfdb.safety.text import count, shorten
from perfdb.terms.units import scale_for

_OUTCOMES = {
    "fail": Toned("✗ Failed", "bad"),
    "doubt": Toned("? Cannot tell", "doubt"),
    "pass": Toned("✓ Passed", "good"),
}
_MOST_NOTES = 10


def gate_sheet(gate: Gate, room: Room) -> Sheet:
    comparison = gate.comparison
    # Why a row fails is plain from its verdict; a broken limit, or a regression that passes, needs saying.
    said = {
        one.row.series: one.reasons if one.outcome == "pass" or _is_unreliable(one) else one.broken for one in gate.rows
    }
    remarks = {row.series: said[row.series] for row in comparison.rows if said[row.series] and not row.still_failing}
    word, tone = _OUTCOMES[gate.outcome]
    titles = [Toned(f"{word}: {_reasons(gate)}.", tone), Toned(f"{span(comparison)}: {headline(comparison)}", "strong")]
    notes = [*preamble(comparison), *(shorten(note, 400) for note in gate.notes[:_MOST_NOTES])]
    table = body(comparison, [one.row for one in gate.rows], remarks, room)
    return [*wrapped([*titles, *notes], room.width), *table, *wrapped(_advice(gate), room.width)]


def accepted_sheet(comparison: Comparison) -> Sheet:
    verb = "Accepted" if comparison.rows[0].accepted else "Withdrew the acceptance of"
    title = Toned(f"{verb} {count(len(comparison.rows), 'regression')} in {span(comparison)}.", "strong")
    return [title, *body(comparison, comparison.rows, {}, Room(everything=True))]


def golden_sheet(golden: Golden) -> Sheet:
    columns = (
        Column("benchmark", shrinks=True),
        Column("hardware", shrinks=True, drop=1),
        Column("metric", shrinks=True),
        Column("mean", numeric=True),
        Column("deviation", numeric=True),
        Column("limit", numeric=True),
        Column("runs", numeric=True, drop=2),
    )
    alike, rows = needing_backend([row.series for row in golden.rows]), []
    for row in golden.rows:
        series, scale = row.series, scale_for(row.series.unit, row.mean)
        limit = f"{'≥' if series.better == 'higher' else '≤'} {scale.show(limit_of(row, series.better))}"
        figures = [f"{value / scale.factor:.6g}" for value in (row.mean, row.deviation)]
        name = work_name(series, backend=series.benchmark in alike)
        rows.append([name, device_word(series), series.metric, *figures, limit, str(row.runs)])
    values = count(len(rows), "golden value")
    done = f"Wrote {values} to {golden.file}. Commit it, and `perfdb check` will hold results to it."
    title = (
        done if golden.written else f"Would write {values} to {golden.file}." if rows else "No golden value to write."
    )
    return [Table(columns, rows), *golden.notes, Toned(title, "strong")]


def _reasons(gate: Gate) -> str:
    if gate.outcome == "pass":
        excused = sum(bool(one.reasons) and not one.row.still_failing for one in gate.rows)
        parts = [f"{count(excused, 'regression')} let through" if excused else "no regression found"]
        parts += [f"{count(gate.limits_checked, 'limit')} met"] * bool(gate.limits_checked)
        unsure = sum(one.row.verdict == "unsure" for one in gate.rows)
        return ", ".join([*parts, *[f"but {unsure:,} of {len(gate.rows):,} series unsure"] * bool(unsure)])
    rows = [one for one in gate.rows if one.outcome == gate.outcome]
    if gate.outcome == "doubt":
        crashing = sum(map(_is_unreliable, rows))
        parts = [f"{count(len(rows) - crashing, 'suspect')}, not confirmed"] * (len(rows) > crashing)
        parts += [f"most runs of {count(crashing, 'series', 'series')} failed"] * bool(crashing)
        return "; ".join(parts) or "nothing was compared"
    kinds = Counter("beyond a limit" if one.broken else one.row.verdict for one in rows)
    parts = [f"{number:,} {'confirmed worse' if kind == 'worse' else kind}" for kind, number in kinds.items()]
    unreadable = len(gate.comparison.unreadable)
    return ", ".join([*parts, *[f"{count(unreadable, 'file')} could not be read"] * bool(unreadable)])


def _is_unreliable(one: GateRow) -> bool:
    return one.outcome == "doubt" and not one.row.suspect


def _advice(gate: Gate) -> list[str]:
    comparison = gate.comparison
    if any(one.outcome == "doubt" and any(one.row.reruns) for one in gate.rows):
        return ["To settle the suspects, measure again; --confirm does so for runs that perfdb launched."]
    if (
        comparison.base_commit
        and not comparison.head_dirty
        and any(one.outcome == "fail" and not one.broken for one in gate.rows)
    ):
        words = ["--commit", span(comparison), *(word for key in comparison.best for word in ("--best", key))]
        words += ["--where", comparison.where] * bool(comparison.where)
        return [f"If this is meant: perfdb accept {shlex.join(words)} --reason TEXT"]
    return []
