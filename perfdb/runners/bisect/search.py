"""`bisect`: finds the commit at which a metric changed.

The search is cheap and may be misled. What blames a commit is a confirmed comparison with its parent, in turns.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Literal

from perfdb.errors import UsageError, suggestion
from perfdb.queries.compare.answer import ComparisonRow
from perfdb.queries.why.answer import explain
from perfdb.queries.why.stored import is_speed
from perfdb.records import Run, Series
from perfdb.runners.bisect.answer import Bisection, Probe
from perfdb.runners.bisect.known_runs import KnownRuns, values_of
from perfdb.runners.commands.profile import can_profile, stored_profiles, take_profile
from perfdb.runners.commands.run import compare_runs, take
from perfdb.runners.launch.checkout import Revision
from perfdb.runners.launch.launch import Launch
from perfdb.runners.launch.sweeps import check_program, check_runs
from perfdb.runners.revisions.spans import ends_of, line_between
from perfdb.runners.session import Session
from perfdb.stats.bisection import EndRuns, next_to_try, steps_left
from perfdb.stats.verdicts.verdict import CHANGES
from perfdb.terms.filters import exact_term, parse_filter
from perfdb.terms.metrics import metric_name
from perfdb.terms.params import show_params
from perfdb.terms.units import show_change

_LEAST_SHARE = 0.4
"""Of the whole change, for a commit to be named. One of two equal steps passes; one of a slope's many does not."""
_NEARLY_ALL = 0.75
_RUNS_A_PROBE = 2
"""For the estimate of the time left."""
_WORK_DONE = ("instructions", "cpu_time")
_TRIES = 2
"""A commit whose first runs all fail is skipped."""


class _CannotTell(Exception):
    pass


def bisect(
    session: Session,
    launches: Sequence[Launch],
    span: str,
    metric: str,
    where: str,
    runs: int,
    reuse: bool,
    profile: bool,
) -> Bisection:
    """Find the commit of the span at which the launches' metric changed."""
    check_runs(runs)
    parse_filter(where)
    for launch in launches:
        check_program(launch, in_checkout=False)
    repository = session.project.repository
    line = line_between(repository, *ends_of(repository, session.root, span, session.outputs))
    if len(line) < 2:
        raise UsageError(f"No commit or change lies after {line[0].name}. Give a range, as in --commit v1.2..main.")
    search = _Search(session, KnownRuns(session, reuse=reuse), line, runs)
    with session:
        session.prepare(launches)
        search.follow(launches, metric, where)
        search = search.by_work_done() or search
        if profile:
            search.explain()
    reason = "It was cancelled." if session.cancelled else search.answer.reason
    return replace(search.answer, probes=search.probes(), reason=reason, made=session.report())


class _Search:
    def __init__(self, session: Session, known: KnownRuns, line: Sequence[Revision], runs: int) -> None:
        self._session, self._known, self._line, self._runs = session, known, line, runs
        self.answer = Bisection(line[0], line[-1], ())
        self._tried = {0, len(line) - 1}
        self._skipped: set[int] = set()
        self._launch: Launch | None = None
        self._placed: dict[int, Literal["old", "new"]] = {}

    def follow(self, launches: Sequence[Launch], metric: str, where: str) -> None:
        """Search for the commit that changed the metric. The answer then has a culprit, or a reason."""
        try:
            self._find(*self._confirm_ends(launches, metric, where))
        except _CannotTell as doubt:
            self.answer = replace(self.answer, reason=str(doubt))

    def by_work_done(self) -> "_Search | None":
        """Where noise hid a change in speed, a search that finds it in a metric that other processes disturb less."""
        ends, launch, pair = self.answer.ends, self._launch, (self._line[0], self._line[-1])
        if self.answer.culprit or self.answer.candidates or not (ends and launch) or ends.verdict == "same":
            return None
        runs = [run for end in pair for run in self._known.of(launch, end)]
        rows = compare_runs(self._session.project, pair, runs).rows
        moved = {row.series.metric for row in rows if _accounts_for(row, ends)}
        # On a shared host even CPU time varies, so a second try takes more runs.
        for metric, factor in product((name for name in _WORK_DONE if name in moved), (1, 3)):
            search = _Search(self._session, self._known, self._line, factor * self._runs)
            search.follow([launch], metric, "")
            if search.answer.culprit:
                search._note(f"{ends.series.metric} was too noisy to follow, so this followed {metric}.")
                return search
        return None

    def explain(self) -> None:
        """Profile the culprit and its parent, to say what in it makes the difference."""
        culprit, series, launch = self.answer.culprit, self.answer.series, self._launch
        if not (culprit and series and launch and can_profile(launch) and is_speed(series)):
            return
        pair, sides = (self._line[self._line.index(culprit) - 1], culprit), []
        for revision in pair:
            runs = self._known.of(launch, revision)
            sides.append(
                stored_profiles(self._session, runs) or take_profile(self._session, launch, revision, runs[-1])
            )
            if not sides[-1]:
                return
        if sides[0][0].format == sides[1][0].format:
            self.answer = replace(self.answer, explanation=explain((pair[0].name, pair[1].name), sides[0], sides[1]))

    def _confirm_ends(self, launches: Sequence[Launch], metric: str, where: str) -> tuple[Launch, Series, EndRuns]:
        """Check that the metric differs between the ends. Of several series that have it, pick the worst."""
        pair, later = (self._line[0], self._line[-1]), self._runs_left(0, len(self._line) - 1)
        old, new = self._known.in_turns(launches, pair, self._runs, later)
        for end, runs in zip(pair, (old, new), strict=True):
            if not runs and (failure := self._known.failure(end)):
                raise _CannotTell(f"{end.name} gave no result ({failure}). Both ends must run.")
        metric = _known_metric(metric, [*old, *new])
        rows = [row for row in self._rows(pair, [*old, *new], metric, where) if row.series.metric == metric]
        rows = [row for row in rows if row.base and row.head and not row.base_series]
        if not rows:
            matching = " that matches --where" if where else ""
            raise _CannotTell(f"No series of {metric}{matching} was measured at both ends.")
        row = max(rows, key=lambda row: (_has_moved(row), row.verdict == "worse", abs(row.judged_change or 0)))
        launch = next(one for one in launches if values_of(row.series, self._known.of(one, pair[1])))
        self._launch, self.answer = launch, replace(self.answer, series=row.series, ends=row)
        if len(rows) > 1:
            name = f"{row.series.benchmark} {show_params(row.series.params)}".strip()
            self._note(f"Of {len(rows)} series of {metric}, {name} moved most. --where picks another.")
        if not _has_moved(row):
            advice = "" if row.verdict == "same" else " More --runs, or a quieter machine, may confirm one."
            raise _CannotTell(f"No change between the ends is confirmed.{advice}")
        return launch, row.series, EndRuns(values_of(row.series, old), values_of(row.series, new))

    def _find(self, launch: Launch, series: Series, levels: EndRuns) -> None:
        """Halve the range. If drift misleads that search, repeat it with each commit run in turns with the base."""
        for careful in (False, True):
            low, high = self._narrow(launch, series, levels, careful=careful)
            pair = self._line[low], self._line[high]
            old, new = self._known.in_turns([launch], pair, self._runs)
            before, after = values_of(series, old), values_of(series, new)
            compared = self._rows(pair, [*old, *new], series.metric) if before and after else []
            rows = [row for row in compared if row.series == series]
            share = levels.share(before, after) if rows and _has_moved(rows[0]) else 0.0
            if share >= _LEAST_SHARE:
                if careful:
                    self._note(
                        "Noise or drift misled a first search. The medians below mix runs made at different times."
                    )
                return self._blame(low, high, rows[0], share)
        if share > 0:
            spread = f"{pair[1].name}, where it passes halfway, makes only {share:.0%} of it"
            raise _CannotTell(f"The change is spread over several commits: {spread}. `run --each` measures them all.")
        raise _CannotTell(
            f"The search ended at {pair[1].name}, but no change from {pair[0].name} is confirmed. "
            "The change may be gradual, or the noise too large: try more --runs."
        )

    def probes(self) -> list[Probe]:
        return [self._probe(place) for place in sorted(self._tried)]

    def _narrow(self, launch: Launch, series: Series, levels: EndRuns, *, careful: bool) -> tuple[int, int]:
        low, high = 0, len(self._line) - 1
        self._placed = {low: "old", high: "new"}
        while (place := next_to_try(low, high, self._skipped)) is not None:
            self._tried.add(place)
            later = self._runs_left(low, high)
            if careful:
                runs = self._known.in_turns([launch], (self._line[0], self._line[place]), self._runs, later)
                before, after = (values_of(series, side) for side in runs)
            else:
                before, after = list(levels.old), self._enough_values(launch, series, levels, place, later)
            if not (before and after):
                self._skipped.add(place)
            elif levels.share(before, after) > 0.5:
                high, self._placed[place] = place, "new"
            else:
                low, self._placed[place] = place, "old"
            for passed in self._tried - {0, low, high}:
                self._session.release(self._line[passed])
        return low, high

    def _enough_values(self, launch: Launch, series: Series, levels: EndRuns, place: int, later: int) -> list[float]:
        revision = self._line[place]
        for tries in range(self._runs + 1):
            values = values_of(series, self._known.of(launch, revision))
            hopeless = tries >= _TRIES and not values
            if hopeless or tries == self._runs or len(values) >= self._runs or levels.is_clear(values):
                break
            take(self._session, [(launch, revision)], later=later - min(tries + 1, _RUNS_A_PROBE))
        return values

    def _blame(self, low: int, high: int, step: ComparisonRow, share: float) -> None:
        if high - low > 1:
            self.answer = replace(self.answer, candidates=self._line[low + 1 : high + 1])
            names = f"{self._line[low].name}..{self._line[high].name}"
            raise _CannotTell(f"The change is in {names}, but the commits between them could not be measured.")
        culprit = self._line[high]
        self.answer = replace(self.answer, culprit=culprit, step=step)
        if share < _NEARLY_ALL and self.answer.ends:
            whole = show_change(self.answer.ends.change)
            self._note(f"It makes about {share:.0%} of the whole {whole}. Other commits may make the rest.")
        if len(culprit.commit.parents) > 1 and not culprit.dirty:
            self._note(f"It is a merge. To look inside it: --commit {culprit.name}^1...{culprit.name}^2")

    def _probe(self, place: int) -> Probe:
        revision, series, launch = self._line[place], self.answer.series, self._launch
        values = values_of(series, self._known.of(launch, revision)) if series and launch else []
        if not (values and series and launch):
            failure = self._known.failure(revision) or ("no result" if place in self._skipped else None)
            return Probe(revision, (), None, 0, "skipped" if failure else None, failure)
        reused = len(values_of(series, self._known.earlier(launch, revision)))
        return Probe(revision, values, statistics.median(values), reused, self._placed.get(place))

    def _rows(
        self, pair: tuple[Revision, Revision], runs: Sequence[Run], metric: str, where: str = ""
    ) -> Sequence[ComparisonRow]:
        """Compare the one metric alone, since each further series in a comparison makes it harder to confirm."""
        return compare_runs(self._session.project, pair, runs, f"{exact_term('metric', metric)} {where}").rows

    def _runs_left(self, low: int, high: int) -> int:
        return steps_left(low, high) * _RUNS_A_PROBE + 2 * self._runs

    def _note(self, note: str) -> None:
        self.answer = replace(self.answer, notes=[*self.answer.notes, note])


def _has_moved(row: ComparisonRow) -> bool:
    return row.confirmed and row.verdict in CHANGES


def _accounts_for(work: ComparisonRow, speed: ComparisonRow) -> bool:
    """Whether a change in work done goes the same way as a change in a time or a rate, and is much of it."""
    unit = speed.series.unit
    if not (work.verdict in CHANGES and work.change and speed.change and speed.change > -1):
        return False
    if unit != "s" and not unit.endswith("/s"):
        return False
    slowdown = math.log1p(speed.change) if unit == "s" else -math.log1p(speed.change)
    return math.log1p(work.change) / slowdown >= _LEAST_SHARE


def _known_metric(metric: str, runs: Sequence[Run]) -> str:
    known = sorted({result.metric for run in runs for result in run.results})
    for name in (metric, metric_name(metric)):
        if name in known:
            return name
    kept = "These runs are stored, and the next try reuses them."
    raise UsageError(
        f"The runs have no metric {metric}.{suggestion(metric, known)} They have {', '.join(known)}. {kept}"
    )
