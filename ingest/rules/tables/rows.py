"""The rows of one table as runs: one for each row, or for each stretch of rows that count steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from perfdb.ingest.document import Document
from perfdb.ingest.results import Samples, result
from perfdb.ingest.rules.apply import run_of
from perfdb.ingest.rules.line_pattern import value_group
from perfdb.ingest.rules.tables import cells
from perfdb.ingest.rules.tables.rule import FieldRule, Layout
from perfdb.ingest.tables.table import TableRow, folded
from perfdb.ingest.text.numbers import number_or_none, to_number
from perfdb.ingest.text.patterns import TimeAllowance
from perfdb.records import Origin, Result, Run
from perfdb.terms.labels import Label, read_label
from perfdb.terms.metrics import metric_name
from perfdb.terms.params import param_key
from perfdb.terms.times import DAY_AND_MONTH, iso_time, time_or_none
from perfdb.terms.units import base_unit, scaled

_REMEMBERED_CONTEXTS = 20_000
_Named = list[tuple[str, FieldRule]]
_Context = tuple[tuple[str, str], ...]


@dataclass(slots=True)
class _Fields:
    """The fields that some rows have, sorted by what is done with them."""

    context: _Named = field(default_factory=list)
    """Each rule's name is its key in a run's context."""
    results: dict[_Context, _Named] = field(default_factory=dict)
    """By the context that they have of their own."""
    failures: _Named = field(default_factory=list)
    step: tuple[str, FieldRule] | None = None
    unit: str | None = None
    is_plain: bool = False
    """Each row is one run, and each cell is taken as it is."""
    results_like: dict[tuple[str, int], tuple[Result, float]] = field(default_factory=dict)
    """By field and count of decimals: the first such result, and its unit's factor."""
    runs_like: dict[tuple[object, ...], Run] = field(default_factory=dict)
    """By the cells of their context."""


@dataclass(slots=True)
class _Draft:
    """A run that further rows may add to."""

    context: dict[str, str]
    line: int
    headlines: dict[str, Result] = field(default_factory=dict)
    readings: dict[str, tuple[FieldRule, str, Samples]] = field(default_factory=dict)
    step: float | None = None
    failure: tuple[str, int] | None = None
    unmeasured: str = ""


class RowReader:
    """Give it a table's rows in order, and then close it."""

    def __init__(
        self, layout: Layout, document: Document, fixed: Mapping[str, str], origins: Mapping[str, Origin]
    ) -> None:
        self._layout, self._document, self._fixed, self._origins = layout, document, fixed, origins
        self._counts_steps = any(rule.role == "step" for rule in layout.fields.values())
        self._sorted: dict[tuple[str, ...], _Fields] = {}
        self._open: dict[_Context, _Draft] = {}
        self._above: dict[str, str] = {}
        self._doubted: set[str] = set()
        self._budget = TimeAllowance()
        self.day_first: bool | None = None
        """How to read a date such as 01/02/2026, where the table's other dates prove it."""

    def read(self, row: TableRow, stated: Mapping[str, str]) -> Iterator[Run]:
        """The runs that this row completes. `stated` is the context that the text around it gives."""
        names = tuple(row.cells)
        fields = self._sorted.get(names) or self._sorted.setdefault(names, self._sort(row))
        failure = self._failure(row, fields) if fields.failures else None
        if fields.is_plain and not failure and (run := self._plain_run(row, fields, stated)):
            yield run
            return
        context = {**self._fixed, **stated, **self._context(row, fields)}
        step = number_or_none(cells.text_of(self._cell(row, *fields.step)).partition("/")[0]) if fields.step else None
        for own, results in fields.results.items() or [((), [])]:
            draft = _Draft({**context, **_filled(own, row)} if own else context, row.line)
            if self._counts_steps:
                key = tuple(sorted(item for item in draft.context.items() if item[0] != "time"))
                if key in self._open and _has_ended(self._open[key], step, results):
                    yield from self._finished(self._open.pop(key))
                draft = self._open.setdefault(key, draft)
                draft.step = draft.step if step is None else step
            for name, rule in results:
                unit = cells.text_of(row.cells[fields.unit]) if fields.unit else ""
                self._take(draft, row, name, replace(rule, unit=unit) if unit else rule, step)
            draft.failure = failure or draft.failure
            if not self._counts_steps:
                yield from self._finished(draft)

    def close(self) -> Iterator[Run]:
        """The runs that were still taking steps."""
        for draft in self._open.values():
            yield from self._finished(draft)

    def _plain_run(self, row: TableRow, fields: _Fields, stated: Mapping[str, str]) -> Run | None:
        """The usual row of a large table, in a third of the time: bare numbers, under context that was seen before."""
        results, line = [], row.line
        for name, rule in fields.results[()]:
            cell = row.cells[name]
            whole, _, decimals = cell.partition(".") if isinstance(cell, str) else ("", "", "")
            if not (whole.isdecimal() and (decimals.isdecimal() or not decimals)) or row.lines:
                return None
            if (like := fields.results_like.get((name, len(decimals)))) is None:
                first = result(rule.name, cell, rule.unit, label=name, better=rule.better)
                like = fields.results_like[name, len(decimals)] = first, base_unit(rule.unit)[1]
            first, factor = like
            value = scaled(float(cell), factor)
            results.append(
                Result(
                    first.metric, value, first.unit, first.better, name, first.resolution, line=line, exact=first.exact
                )
            )
        key = (*stated.values(), *[str(row.cells[name]) for name, _ in fields.context])
        if (run := fields.runs_like.get(key)) is None:
            if len(fields.runs_like) > _REMEMBERED_CONTEXTS:
                fields.runs_like.clear()
            run = fields.runs_like[key] = self._run({**self._fixed, **stated, **self._context(row, fields)}, ())
        return run.but(results=results, line=line)

    def _run(self, context: Mapping[str, str], results: Sequence[Result]) -> Run:
        origins = {key: origin for key, origin in self._origins.items() if self._is_fixed(key, context)}
        return run_of(context, results, origins)

    def _sort(self, row: TableRow) -> _Fields:
        fields, unnamed = _Fields(), []
        order = {folded(name): place for place, name in enumerate(self._layout.fields)}
        for name in sorted(row.cells, key=lambda name: order.get(folded(name), len(order))):
            rule = self._layout.rule_for(name)
            if rule is None:
                unnamed += [] if name in self._doubted or name.startswith("(") else [name]
                if not name.startswith("(") and not read_label(name).is_measure:
                    # There it keeps rows that differ in it from being taken for repeats.
                    fields.context.append((name, FieldRule("env", f"env.{name}")))
            elif rule.role == "result":
                named = replace(rule, name=rule.name or metric_name(name))
                fields.results.setdefault(tuple(rule.context.items()), []).append((name, named))
            elif rule.role == "failure":
                fields.failures.append((name, rule))
            elif rule.role == "step":
                fields.step = fields.step or (name, rule)
            elif rule.role == "unit":
                fields.unit = name
            elif rule.role != "ignore":
                keys = {"param": f"params.{param_key(rule.name or name)}", "env": f"env.{rule.name or name}"}
                fields.context.append((name, replace(rule, name=keys.get(rule.role, rule.role))))
        if unnamed:
            self._doubted.update(unnamed)
            listed = ", ".join(unnamed[:5]) + (f" and {len(unnamed) - 5} more" if unnamed[5:] else "")
            self._document.warn(f"the rule gives no role to {listed}. Name each, or add `'*': ignore`.", row.line)
        rules = [rule for _, rule in (*fields.context, *fields.results.get((), ()))]
        is_special = any(rule.pattern or rule.per or rule.fail or rule.fills_down for rule in rules)
        has_more = fields.unit or self._counts_steps
        fields.is_plain = list(fields.results) == [()] and not is_special and not has_more
        return fields

    def _context(self, row: TableRow, fields: _Fields) -> dict[str, str]:
        """Of several fields with one role, the first in the rule that is not blank."""
        context: dict[str, str] = {}
        devices = []
        for name, rule in fields.context:
            text = cells.text_of(self._cell(row, name, rule))
            if rule.fills_down:
                text = self._above[name] = text or self._above.get(name, "")
            if not text:
                continue
            if rule.role == "hardware":
                devices.append(text)
            elif rule.role == "time":
                if (time := time_or_none(text, day_first=self.day_first)) is None:
                    self._doubt(name, f"`{text[:60]}` is not a date that has one meaning; left it out.", row.line)
                else:
                    context.setdefault("time", iso_time(time) or "" if DAY_AND_MONTH.match(text) else text)
            else:
                context.setdefault(rule.name, text)
        if devices:
            context["hardware"] = cells.device_among(*devices)
            if slot := next((text for text in devices if text[-2:-1] == ":"), None):
                context["env.device"] = slot
        return context

    def _cell(self, row: TableRow, name: str, rule: FieldRule) -> Any:
        if not rule.pattern:
            return row.cells[name]
        matches = rule.pattern.matches(cells.text_of(row.cells[name]), row.line, self._budget)
        return matches[0][value_group(matches[0])] if matches else None

    def _failure(self, row: TableRow, fields: _Fields) -> tuple[str, int] | None:
        for name, rule in fields.failures:
            text = cells.text_of(self._cell(row, name, rule))
            if text and (folded(text) not in map(folded, rule.ok) if rule.ok else cells.reports_failure(text)):
                is_bare = text.lower() in ("true", "false", "yes", "no") or number_or_none(text) is not None
                return f"{rule.name or name} is {text}" if is_bare else cells.reason_of(text), _line_of(row, name)
        return None

    def _take(self, draft: _Draft, row: TableRow, name: str, rule: FieldRule, step: float | None) -> None:
        cell, line = self._cell(row, name, rule), _line_of(row, name)
        if rule.fail and rule.fail.matches(cells.text_of(cell), line, self._budget):
            draft.failure = draft.failure or (f"{name} is {cells.text_of(cell)[:100]}", line)
        elif rule.per:
            count, whole = number_or_none(cell), number_or_none(_cell_named(row, rule.per))
            if count is not None and whole:
                label = f"{name} / {rule.per}"
                draft.headlines[name] = result(
                    rule.name, count / whole, rule.unit, label=label, line=line, better=rule.better, derived=True
                )
        elif isinstance(cell, list):
            for sample in filter(None, map(cells.figure_in, cell)):
                self._add_reading(draft, name, rule, sample, line, None)
        elif (figure := cells.figure_in(cell)) is None:
            text = cells.text_of(cell)
            if reason := cells.failure_in(text):
                draft.failure = draft.failure or (reason, line)
            elif cells.is_not_measured(text):
                draft.unmeasured = f"{name} is {text}"
            elif not cells.is_blank(text):
                self._doubt(name, f"{name} is `{text[:40]}` here, which is not one plain number; left it out.", line)
        elif rule.better and number_or_none(figure[0]) == -1 and _is_never_negative(figure[1] or rule.unit):
            draft.unmeasured = f"{name} is -1"
        elif step is not None:
            self._add_reading(draft, name, rule, figure, line, step)
        else:
            unit = figure[1] or rule.unit
            rule = _fitted(rule, unit)
            draft.headlines[name] = result(rule.name, figure[0], unit, label=name, line=line, better=rule.better)

    def _add_reading(
        self, draft: _Draft, name: str, rule: FieldRule, figure: tuple[str | float, str], line: int, step: float | None
    ) -> None:
        """Samples are kept in the unit of the first."""
        value, unit = figure[0], figure[1] or rule.unit
        _, first_unit, samples = draft.readings.get(name) or draft.readings.setdefault(name, (rule, unit, Samples()))
        if unit != first_unit:
            (stored, factor), (first_stored, first_factor) = base_unit(unit), base_unit(first_unit)
            if stored != first_stored:
                self._doubt(name, f"{name} is in {unit} here, but in {first_unit} above; left it out.", line)
                return
            value = scaled(to_number(str(value)), factor / first_factor)
        samples.add(value, line, step)

    def _finished(self, draft: _Draft) -> Iterator[Run]:
        results = draft.headlines
        for name, (rule, unit, samples) in draft.readings.items():
            found = samples.result(
                rule.name, unit, label=name, reduction=rule.reduction, warmup=rule.warmup, better=rule.better
            )
            if (headline := results.get(name)) and headline.unit == found.unit:
                found = replace(found, value=headline.value, resolution=headline.resolution, line=headline.line)
            results[name] = replace(found, samples=(), steps=(), sample_lines=()) if len(samples) == 1 else found
        failure = draft.failure or ((draft.unmeasured, draft.line) if draft.unmeasured and not results else None)
        if results or failure:
            run = self._run(draft.context, list(results.values()))
            run.complete("line", draft.line)
            yield run.but(failure=failure[0], failure_line=failure[1]) if failure else run

    def _is_fixed(self, key: str, context: Mapping[str, str]) -> bool:
        key = key if key in self._fixed else f"params.{key}"
        return context[key] == self._fixed[key]

    def _doubt(self, name: str, message: str, line: int) -> None:
        """Warns once for each field."""
        if name not in self._doubted:
            self._doubted.add(name)
            self._document.warn(message, line)


def _fitted(rule: FieldRule, unit: str) -> FieldRule:
    """A time in a column of rates, or a rate in one of times, is another metric with the other direction."""
    if unit == rule.unit or not rule.unit:
        return rule
    own, usual = Label((), unit), Label((), rule.unit)
    if own.better and usual.better and own.better != usual.better:
        return replace(rule, name=f"{rule.name}_{own.metric}", better=own.better)
    return rule


def _is_never_negative(unit: str) -> bool:
    """A script writes -1 for a time, a rate or a size that it did not measure."""
    stored = base_unit(unit)[0]
    return stored in ("s", "B") or stored.endswith("/s")


def _has_ended(draft: _Draft, step: float | None, results: _Named) -> bool:
    """Steps that start again are another run. So is a second summary, which is a row with no step."""
    if step is None:
        return any(name in draft.headlines for name, _ in results)
    return draft.step is not None and step < draft.step


def _filled(own: _Context, row: TableRow) -> dict[str, str]:
    """A result's own context, in which `{NAME}` stands for the row's cell of that name."""
    return {
        key: cells.text_of(_cell_named(row, value[1:-1])) if value[:1] + value[-1:] == "{}" else value
        for key, value in own
    }


def _cell_named(row: TableRow, name: str) -> Any:
    return next((cell for key, cell in row.cells.items() if folded(key) == folded(name)), None)


def _line_of(row: TableRow, name: str) -> int:
    return row.lines.get(name, row.line) if row.lines else row.line
