"""A rule applied to a log: its lines become runs."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from perfdb.ingest.document import Document
from perfdb.ingest.results import Samples, result
from perfdb.ingest.rules.line_pattern import CapturedNumber, LinePattern, value_group
from perfdb.ingest.rules.numerals import seconds_in, value_of
from perfdb.ingest.rules.rule import MetricRule, Patterns, Rule
from perfdb.ingest.text.failures import CrashWatch
from perfdb.ingest.text.patterns import Match, TimeAllowance
from perfdb.records import Commit, Origin, Result, Run
from perfdb.terms.times import time_or_none
from perfdb.terms.units import base_unit, scaled

_SPELL_OUT = "If it is several numbers, put {number} in the pattern for each other one."


@dataclass(slots=True)
class _Readings:
    """One metric of one run. Samples are kept in the unit of the first."""

    unit: str
    samples: Samples = field(default_factory=Samples)
    headline: Result | None = None

    def result(self, rule: MetricRule) -> Result:
        if any(earlier > later for earlier, later in pairwise(self.samples.steps)):
            del self.samples.steps[:]  # Steps that restart with each epoch are no axis.
        if not self.samples and self.headline:
            return self.headline
        reduced = self.samples.result(
            rule.name, self.unit, label=rule.label, reduction=rule.reduction, warmup=rule.warmup, better=rule.better
        )
        if headline := self.headline:
            return replace(reduced, value=headline.value, resolution=headline.resolution, line=headline.line)
        return replace(reduced, samples=(), steps=(), sample_lines=()) if len(self.samples) == 1 else reduced


@dataclass(slots=True)
class _OpenRun:
    context: dict[str, str]
    """Its own, over what earlier lines stated."""
    stated: set[str] = field(default_factory=set)
    """The keys of the context for which another value means another run."""
    readings: dict[str, _Readings] = field(default_factory=dict)
    watch: CrashWatch = field(default_factory=CrashWatch)
    line: int | None = None
    started: bool = False
    failure: tuple[str, int] | None = None
    follows_an_end: bool = False
    own: Collection[str] = ()
    """The keys that its first line states, which say nothing of the next run."""

    @property
    def is_afterword(self) -> bool:
        """Whether it is only the last step of the run before, logged after that run's closing line."""
        steps = {step for readings in self.readings.values() for step in readings.samples.steps}
        stepped = all(readings.samples.steps and not readings.headline for readings in self.readings.values())
        return self.follows_an_end and len(steps) == 1 and stepped and not (self.started or self.failure)


def recognises(rule: Rule, document: Document) -> bool:
    """Whether any metric's pattern matches the sample. It serves a rule that has no `recognise` key."""
    budget = TimeAllowance()
    return any(
        pattern.matches(line, None, budget)
        for pattern in rule.value_patterns()
        if pattern.required_text in document.sample
        for line in document.sample.split("\n")
    )


def runs_in(rule: Rule, document: Document, fixed_origin: Origin = Origin.FILE) -> Iterator[Run]:
    """The runs that a rule finds in a log. Context that the rule fixes gets `fixed_origin` as its origin."""
    reader = _RuleReader(rule, document, fixed_origin)
    for number, line in document.lines():
        reader.read(number, line)
        if reader.closed:
            yield from reader.closed
            reader.closed.clear()
    reader.close(ended=False)
    yield from reader.closed
    reader.warn_of_near_misses()


def origins_of(fixed: Iterable[str], origin: Origin) -> dict[str, Origin]:
    """The origins of a run whose rule fixes these keys of its context."""
    identity = [key for key in fixed if key != "time" and not key.startswith("env.")]
    return {key.removeprefix("params."): origin for key in identity if origin != Origin.FILE}


def run_of(context: Mapping[str, str], results: Sequence[Result], origins: Mapping[str, Origin]) -> Run:
    """A run from context as rules name it: `benchmark`, `params.NAME`, `env.NAME` and so on."""
    return Run(
        results,
        benchmark=context.get("benchmark", ""),
        backend=context.get("backend", ""),
        params=_section(context, "params."),
        hardware=context.get("hardware"),
        commit=Commit(context["commit"]) if "commit" in context else None,
        time=time_or_none(context["time"]) if "time" in context else None,
        env=_section(context, "env."),
        origins=origins,
    )


class _RuleReader:
    def __init__(self, rule: Rule, document: Document, fixed_origin: Origin) -> None:
        self._rule, self._document, self._budget = rule, document, TimeAllowance()
        self._origins = origins_of(rule.fixed, fixed_origin)
        self._run = _OpenRun({})
        self._matched: set[str] = set()
        self.closed: list[Run] = []

    def read(self, number: int, line: str) -> None:
        rule = self._rule
        starts = bool(rule.start and self._matches(rule.start, number, line))
        if starts:
            is_echo = rule.has_ranks and not (self._run.watch.reason or self._run.failure)
            if self._run.readings or (self._run.started and not is_echo):
                self.close(ended=False)
            self._run.started, self._run.line, self._run.failure = True, number, None
            self._run.watch.clear()
        self._run.watch.see(number, line)
        if rule.captures:
            stated = self._take_context(number, line)
            if starts:
                self._run.own = stated
        for metric in rule.metrics:
            for pattern, match in self._matches(metric.patterns, number, line):
                self._take_reading(metric, pattern, match, number, headline=False)
            for pattern, match in self._matches(metric.headline, number, line):
                self._take_reading(metric, pattern, match, number, headline=True)
        if rule.fail and not self._run.failure and (found := self._matches(rule.fail, number, line)):
            match = found[0][1]
            group = value_group(match)
            self._run.failure = ((group and match[group]) or line).strip()[:200] or "failed", number
        if rule.end and self._matches(rule.end, number, line):
            self.close(ended=True)

    def close(self, *, ended: bool) -> None:
        run = self._run
        lasting = {key: value for key, value in run.context.items() if key != "time" and key not in run.own}
        # Where settings are printed first, one that changes after the next run's figures is not that run's.
        stated = set() if self._rule.end else run.stated & lasting.keys()
        self._run = _OpenRun(lasting, stated, follows_an_end=ended)
        if not (run.readings or run.started or run.failure):
            return
        if self._rule.start and run.is_afterword and not (ended or run.watch.reason):
            return
        context = {**self._rule.fixed, **run.context}
        needs_end = self._rule.end and (run.started or not self._rule.reads_excerpts)
        crash = run.watch.failure(finished=ended or not needs_end), run.watch.line
        failure, failure_line = run.failure or crash
        if not failure:
            failure, failure_line = self._only_warmup(run) or crash
        results = [
            run.readings[metric.name].result(metric) for metric in self._rule.metrics if metric.name in run.readings
        ]
        self.closed.append(
            run_of(context, results, self._origins).but(
                failure=failure or (None if results else "no result"),
                line=run.line or failure_line,
                failure_line=failure_line,
            )
        )

    def _only_warmup(self, run: _OpenRun) -> tuple[str, int] | None:
        """The failure of a run in which a warm-up sample would have to serve as a value."""
        for metric in self._rule.metrics:
            readings = run.readings.get(metric.name)
            if readings and not readings.headline and 0 < len(readings.samples) <= metric.warmup:
                reason, line = f"{metric.name} has no sample after warm-up", readings.samples.lines[-1]
                advice = f"Run it for longer, or lower metrics.{metric.name}.warmup of {self._rule.name}."
                self._document.warn(f"{reason}, so the run is stored as failed. {advice}", line)
                return reason, line
        return None

    def warn_of_near_misses(self) -> None:
        """A log in which no metric matched has probably changed its wording."""
        if self._matched:
            return
        for pattern in self._rule.value_patterns():
            if near := pattern.near_miss(self._document.lines()):
                self._document.warn(f"{pattern.key} of {self._rule.name} matches no line. {near}", near.number)
                return

    def _matches(self, patterns: Patterns, number: int, line: str) -> list[tuple[LinePattern, Match]]:
        """Those of the first pattern that has any, so that two spellings never count one figure twice."""
        for pattern in patterns:
            if found := pattern.matches(line, number, self._budget):
                return [(pattern, match) for match in found]
        return []

    def _take_context(self, number: int, line: str) -> Collection[str]:
        """Returns the keys that the line states."""
        stated: dict[str, str] = {}
        for key, patterns in self._rule.captures.items():
            for pattern, match in self._matches(patterns, number, line)[:1]:
                if text := self._stated(key, pattern, match, number):
                    stated[key] = text
        before = self._run
        if before.readings and any(before.context[key] != stated[key] for key in before.stated & stated.keys()):
            self.close(ended=False)
            self._run.stated = before.stated & self._run.context.keys()
        if "time" in self._run.context:
            stated.pop("time", None)
        elif "time" in stated and time_or_none(stated["time"]) is None:
            self._document.warn(f"`{stated.pop('time')[:60]}` is not a date that has one meaning; left it out.", number)
        self._run.context.update(stated)
        self._run.stated.update(key for key in stated if key != "time" and not key.startswith("env."))
        return stated.keys()

    def _stated(self, key: str, pattern: LinePattern, match: Match, number: int) -> str:
        """The captured text. An odd number is kept as printed: if it were left out, the value before it would hold."""
        group = value_group(match)
        if "{value}" not in pattern.written or not match[group]:
            return (match[group] or "").strip()
        text, _, in_doubt = pattern.figure(match, group)
        if in_doubt or value_of(text) is None:
            self._document.warn(f"{key} is `{text[:40]}` here; kept it as printed. {_SPELL_OUT}", number)
        return text

    def _take_reading(
        self, metric: MetricRule, pattern: LinePattern, match: Match, number: int, *, headline: bool
    ) -> None:
        self._matched.add(metric.name)
        named = match.groupdict()
        step = _step(pattern, match) if named.get("step") else None
        if self._rule.has_ranks and step is not None and self._is_another_ranks(metric, step):
            return
        if "{duration}" in pattern.written:
            figure, named["unit"] = CapturedNumber(seconds_in(named["value"]), match.end()), "s"
        else:
            figure = pattern.figure(match, value_group(match))
        text = figure.text
        if (value := None if figure.in_doubt else value_of(text)) is None:
            has_digits = any(map(str.isdigit, text))
            fault = f"not one plain number; left it out. {_SPELL_OUT}" if has_digits else "no number; left it out."
            self._document.warn(f"{metric.name} is `{text[:40]}` here, which is {fault}", number)
            return
        unit, run = named.get("unit") or metric.unit, self._run
        readings = run.readings.get(metric.name) or run.readings.setdefault(metric.name, _Readings(unit))
        if base_unit(unit)[0] != base_unit(readings.unit)[0]:
            self._document.warn(f"{metric.name} is in {unit} here, but in {readings.unit} above; left it out.", number)
        elif headline:
            readings.headline = result(metric.name, text, unit, label=metric.label, line=number, better=metric.better)
        else:
            factor = base_unit(unit)[1] / base_unit(readings.unit)[1]
            readings.samples.add(text if factor == 1 else scaled(value, factor), number, step)
        run.line = run.line or number
        run.watch.clear()

    def _is_another_ranks(self, metric: MetricRule, step: float) -> bool:
        """Whether this step has been read. Ranks keep nearly in step, so one from long before starts another run."""
        readings = self._run.readings.get(metric.name)
        steps: Sequence[float] = readings.samples.steps if readings else ()
        if len(steps) > 2 and step < steps[-2] and not self._run.started:
            self.close(ended=False)
            return False
        return bool(steps) and step <= steps[-1]


def _step(pattern: LinePattern, match: Match) -> float | None:
    figure = pattern.figure(match, "step")
    return None if figure.in_doubt else value_of(figure.text)


def _section(context: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {key.removeprefix(prefix): value for key, value in context.items() if key.startswith(prefix)}
