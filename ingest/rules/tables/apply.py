"""A rule applied to a file: it finds the tables, and their rows become runs."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.rules.apply import origins_of
from perfdb.ingest.rules.line_pattern import value_group
from perfdb.ingest.rules.rule import Patterns
from perfdb.ingest.rules.tables.cells import text_of
from perfdb.ingest.rules.tables.rows import RowReader
from perfdb.ingest.rules.tables.rule import Layout, TableRule
from perfdb.ingest.structured.nested import is_json, nested_table
from perfdb.ingest.tables.find import tables_in
from perfdb.ingest.tables.labelled import labelled_table
from perfdb.ingest.tables.table import FieldTable, TableRow, folded
from perfdb.ingest.tables.turning import turned, unzipped
from perfdb.ingest.text.patterns import TimeAllowance
from perfdb.records import Origin, Run
from perfdb.terms.times import is_day_first


def fits(rule: TableRule, document: Document) -> bool:
    """Whether the file has the fields that the rule needs; by default two thirds of its own, and few others."""
    warnings = len(document.warnings)
    try:
        for layout, table in tables_for(rule, document):
            present = set(map(folded, table.columns))
            named = [folded(name) for name, one in layout.fields.items() if "*" not in name and one.role != "ignore"]
            if rule.needs:
                if present.issuperset(map(folded, rule.needs)):
                    return True
            elif 3 * len(present.intersection(named)) >= 2 * len(named) and _is_mostly_named(layout, table):
                return True
    except ReadError:
        return False
    finally:
        del document.warnings[warnings:]
    return False


def has_results(rule: TableRule, document: Document) -> bool:
    """Whether a result is where the rule expects it. A user's own file may hold a tool's words somewhere else."""
    warnings = len(document.warnings)
    try:
        return next(tables_for(rule, document), None) is not None
    except ReadError:
        return True  # Reading it will say what is damaged.
    finally:
        del document.warnings[warnings:]


def runs_in_tables(rule: TableRule, document: Document, fixed_origin: Origin = Origin.FILE) -> Iterator[Run]:
    """The runs that a rule finds in a file. Context that the rule fixes gets `fixed_origin` as its origin."""
    stated = _StatedContext(rule.captures, document)
    for layout, table in tables_for(rule, document):
        reader = RowReader(layout, document, rule.fixed, origins_of(rule.fixed, fixed_origin))
        dated = [
            cells for name, cells in table.columns.items() if (one := layout.rule_for(name)) and one.role == "time"
        ]
        reader.day_first = is_day_first(text_of(cell) for cells in dated for cell in cells)
        for row in table.rows():
            if not layout.where or _is_wanted(row, layout):
                yield from reader.read(row, stated.at(row.line))
        yield from reader.close()


def tables_for(rule: TableRule, document: Document) -> Iterator[tuple[Layout, FieldTable]]:
    """Each table that holds a result, in the shape that its layout gives it. Of several layouts, the best fit reads."""
    by_place: dict[object, list[Layout]] = {}
    for layout in rule.layouts:
        reading = "tables" if layout.reading == "json" and is_json(document) else layout.reading
        by_place.setdefault((reading, layout.path, *layout.line_patterns, repr(layout.where)), []).append(layout)
    for layouts in by_place.values():
        for table in _tables_at(layouts[0], document):
            titles = set(map(folded, table.titles))
            above = [one for one in layouts if not one.under or any(folded(one.under) in title for title in titles)]
            choices = [(layout, shaped(table, layout)) for layout in above]
            choices = [choice for choice in choices if _has_result(*choice)]
            if choices:
                yield max(choices, key=lambda choice: _fit(choice[0], choice[1], titles))


def shaped(table: FieldTable, layout: Layout) -> FieldTable:
    """The table with its lists made rows, and turned, where the layout says so."""
    table = unzipped(table) if layout.unzips else table
    return turned(table, layout.turn) if layout.turn else table


def _tables_at(layout: Layout, document: Document) -> Iterator[FieldTable]:
    if layout.line_patterns:
        yield FieldTable(lambda: _matched_rows(layout.line_patterns, document))
    elif layout.reading == "json":
        yield nested_table(document, layout.path)
    elif layout.reading == "labels":
        yield labelled_table(document)
    else:
        yield from tables_in(document, layout.path)


def _has_result(layout: Layout, table: FieldTable) -> bool:
    """Among several tables, one that merely shares a column's name with another is not read by its layout."""
    has_one = any(rule and rule.role in ("result", "failure") for rule in map(layout.rule_for, table.columns))
    return has_one and (not table.titles or _is_mostly_named(layout, table))


def _is_mostly_named(layout: Layout, table: FieldTable) -> bool:
    own = [name for name in table.columns if not name.startswith("(")]
    return 2 * sum(layout.rule_for(name) is not None for name in own) >= len(own)


def _fit(layout: Layout, table: FieldTable, titles: set[str]) -> tuple[int, bool, bool, int]:
    unnamed = sum(layout.rule_for(name) is None for name in table.columns)
    return -unnamed, folded(layout.under) in titles, bool(layout.under), -len(layout.fields)


def _is_wanted(row: TableRow, layout: Layout) -> bool:
    cells = {folded(name): cell for name, cell in row.cells.items()}
    return all(text_of(cells.get(folded(name))) in values for name, values in layout.where.items())


def _matched_rows(patterns: Patterns, document: Document) -> Iterator[TableRow]:
    budget = TimeAllowance()
    for number, line in document.lines():
        if match := next((match for pattern in patterns for match in pattern.matches(line, number, budget)), None):
            yield TableRow(number, match.groupdict())


class _StatedContext:
    """What a rule's patterns capture from the text around the tables. Each holds from its line on."""

    def __init__(self, captures: Mapping[str, Patterns], document: Document) -> None:
        self._lines: list[int] = []
        self._contexts: list[dict[str, str]] = [{}]
        budget = TimeAllowance()
        for number, line in document.lines() if captures else ():
            for key, patterns in captures.items():
                match = next((match for pattern in patterns for match in pattern.matches(line, number, budget)), None)
                text = (match[value_group(match)] or "").strip() if match else ""
                if text and text != self._contexts[-1].get(key):
                    for earlier in self._contexts:
                        earlier.setdefault(key, text)  # What is first stated below a table holds for it too.
                    self._lines.append(number)
                    self._contexts.append({**self._contexts[-1], key: text})

    def at(self, line: int) -> Mapping[str, str]:
        return self._contexts[bisect_right(self._lines, line)]
