"""Sets the results of two commits side by side."""

from collections.abc import Sequence

from perfdb.analysis.verdicts import judge, typical
from perfdb.errors import UsageError
from perfdb.git import short_name
from perfdb.project import Project
from perfdb.queries.answer import series_order
from perfdb.queries.comparison import Comparison, ComparisonRow, Side
from perfdb.queries.points import Failures, by_series
from perfdb.queries.selection import Selection
from perfdb.queries.timeline import find_commit, timeline, unknown_commit
from perfdb.records import Series
from perfdb.stored import Observation, RunHeader, run_id

_WORST_FIRST = ("worse", "failed", "missing", "changed", "unsure", "better", "added", "same")


def compare_commits(project: Project, span: str, where: str = "") -> Comparison:
    names = span.split("..")
    if len(names) != 2 or not all(names):
        raise UsageError(f"--commit takes two commits, as in main..HEAD; got {span}.")
    with project.store.reading() as reader:
        selection, line = Selection(project, reader, where), timeline(project, reader)
        ends = []
        for name in names:
            if (found := find_commit(project, line.commits, name)) is None:
                raise unknown_commit(line, name)
            ends.append(found)
        base, head = (
            by_series(o for o in selection.kept(reader.observations_at([end.id], selection.series_ids)) if _clean(o))
            for end in ends
        )
        crashed = [run for run in selection.kept(reader.failed_runs()) if run.commit_id == ends[1].id and not run.dirty]
        failures = Failures(crashed, reader.workloads(run.workload_id for run in crashed))
    rows = [
        _row(selection.series[id], base.get(id, ()), head.get(id, ()), failures.of(selection.series[id]))
        for id in base.keys() | head.keys()
    ]
    claimed = {run.run_number for row in rows for run in failures.of(row.series)}
    rows += [
        _row(Series(*workload, "", ""), (), (), [run])
        for workload, run in failures.all()
        if run.run_number not in claimed and selection.keeps_series(workload)
    ]
    rows = [
        row for row in rows if selection.keeps_row(row.states, row.head.value if row.head else None, row.series.unit)
    ]
    rows.sort(key=lambda row: (_WORST_FIRST.index(row.verdict), -abs(row.change or 0), series_order(row.series)))
    notes = [] if rows else [selection.why_empty()]
    if any(row.series.hardware is None for row in rows):
        notes.append("Some of these ran on unknown hardware, which may differ between the sides.")
    return Comparison(short_name(ends[0].commit), short_name(ends[1].commit), rows, notes)


def _clean(observation: Observation) -> bool:
    return observation.counts and observation.dirty is None


def _row(
    series: Series, base: Sequence[Observation], head: Sequence[Observation], failed: Sequence[RunHeader]
) -> ComparisonRow:
    old, new = _side(base), _side(head)
    if new is None and failed:
        notes = [failed[0].failure or ""]
        return ComparisonRow(series, old, None, "failed", notes=notes, failed_run=run_id(failed[0].run_number))
    if old is None or new is None:
        return ComparisonRow(series, old, new, "missing" if new is None else "added")
    both = [*base, *head]
    resolution, exact = max(o.resolution for o in both), all(o.exact for o in both)
    found = judge(old.values, new.values, series.better, resolution, exact)
    notes = [found.note] if found.note else []
    return ComparisonRow(series, old, new, found.verdict, found.confirmed, found.change, notes=notes)


def _side(observations: Sequence[Observation]) -> Side | None:
    values = [observation.value for observation in observations]
    return Side(typical(values), values, [run_id(o.run_number) for o in observations]) if values else None
