"""Series over commits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from perfdb.project import Project
from perfdb.queries.answer import Answer, Record, series_order, series_record, series_row
from perfdb.queries.changes.answer import Change, change_record
from perfdb.queries.changes.cache import surveys
from perfdb.queries.changes.excuses import Excuses
from perfdb.queries.changes.movements import Landmarks, movements
from perfdb.queries.changes.ranking import split_filter
from perfdb.queries.series.points import Failures, Point, PointMaker, by_series
from perfdb.queries.series.selection import Selection
from perfdb.queries.series.timeline import Timeline, timeline
from perfdb.records import Series
from perfdb.safety.text import count
from perfdb.stored import Observation
from perfdb.terms.times import iso_time


@dataclass(frozen=True, slots=True)
class Turn:
    """A step or a drift, among a history's points."""

    index: int
    """The first point of the new level, or the last of the drift."""
    start: int
    """Where a drift began; for a step, `index`."""
    change: Change


@dataclass(frozen=True, slots=True)
class SeriesHistory:
    """One series' points, and the changes among them."""

    series: Series
    points: Sequence[Point]
    """Oldest first."""
    notes: Sequence[str]
    turns: Sequence[Turn] = ()
    """Oldest first: what `changes` reports of this series."""


@dataclass(frozen=True, slots=True)
class History(Answer):
    """The answer of `history`."""

    histories: Sequence[SeriesHistory]
    notes: Sequence[str]

    def records(self) -> list[Record]:
        records = []
        for one in self.histories:
            changes = {turn.index: turn.change for turn in sorted(one.turns, key=lambda turn: turn.change.kind)}
            for index, point in enumerate(one.points):
                records.append(series_row(one.series, _point_record(point) | _mark_record(changes.get(index))))
        return records

    def facts(self) -> Record:
        turns = [series_record(one.series) | change_record(turn.change) for one in self.histories for turn in one.turns]
        notes = dict.fromkeys([*self.notes, *(note for one in self.histories for note in one.notes)])
        return {"changes": turns, "notes": list(notes)}


def history(project: Project, where: str | Collection[Series], ref: str | None = None) -> History:
    """The history of each series that a filter picks, or of those given."""
    with project.store.reading() as reader:
        if isinstance(where, str):
            selection = Selection(project, reader, where)
            chosen = selection.named_exactly()
        else:
            selection = Selection(project, reader, "", metrics=[series.metric for series in where])
            chosen = {id: series for id, series in selection.series.items() if series in where}
        line, failures = timeline(project, reader, ref), Failures(selection.failed_runs())
        maker = PointMaker(reader, line)
        # `since:7d` shortens what is shown, not what the marks are judged on.
        what, period = split_filter(where if isinstance(where, str) else "")
        surveyed = surveys(project, reader, line, chosen, Selection(project, reader, what) if period else selection)
        histories, landmarks, excuses = [], Landmarks(project, reader, line), Excuses(project, reader, line)
        for id, found in by_series(selection.kept(reader.observations_of(chosen.keys()))).items():
            points = maker.history([*found, *failures.of(chosen[id])])
            moved = movements(chosen[id], surveyed[id], len(selection.all_series), landmarks)
            changes = excuses.applied_to(moved)
            notes = [*excuses.breaks.of(chosen[id]), *_notes(found, line, surveyed[id].is_ordered)]
            histories.append(SeriesHistory(chosen[id], points, notes, _turns(changes, points)))
        histories.sort(key=lambda one: series_order(one.series))
        return History(histories, excuses.breaks.notes if histories else [selection.why_empty()])


def _turns(changes: Sequence[Change], points: Sequence[Point]) -> list[Turn]:
    places = {point.commit or point.run_ids[0]: index for index, point in enumerate(points)} if changes else {}
    turns = []
    for change in changes:
        if (index := places.get(change.commit or change.run or "")) is not None:
            start = places.get(change.previous or change.previous_run or "", 0) if change.kind == "drift" else index
            turns.append(Turn(index, start, change))
    return sorted(turns, key=lambda turn: turn.index)


def _notes(observations: Sequence[Observation], line: Timeline, is_judged: bool) -> list[str]:
    commit_ids = {found.commit_id for found in observations if found.commit_id is not None}
    elsewhere = sum(found.commit_id is not None and found.commit_id not in line.position for found in observations)
    dirty = sum(found.dirty is not None for found in observations)
    excluded = sum(found.excluded is not None for found in observations)
    notes = {
        "The order of these commits is unknown. List them under `commits` in perfdb.yaml.": not line.is_ordered(
            commit_ids & line.position.keys()
        ),
        "Steps and drift are not looked for where the order is unknown.": not is_judged,
        f"Left out: {count(elsewhere, 'run')} not on {line.ref}. --ref follows another branch.": elsewhere,
        f"Left out: {count(dirty, 'run')} of uncommitted changes.": dirty,
        f"Left out: {count(excluded, 'excluded run')}.": excluded,
    }
    return [note for note, applies in notes.items() if applies]


def _mark_record(change: Change | None) -> Record:
    fields = ("kind", "verdict", "confirmed", "change")
    return {field: getattr(change, field) if change else None for field in fields}


def _point_record(point: Point) -> Record:
    return {
        "commit": point.commit and point.commit.name,
        "subject": point.commit.subject or None if point.commit else None,
        "time": iso_time(point.time),
        "value": point.value,
        "spread": point.spread,
        "runs": point.runs,
        "failure": point.failure,
        "run_ids": list(point.run_ids),
    }
