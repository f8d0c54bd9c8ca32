"""Writes a gate as JUnit XML, with a test for each series, which CI systems list and track."""

from collections import Counter
from xml.etree import ElementTree

from perfdb.queries.check.gate import Gate, GateRow
from perfdb.report.layouts.judge.compare import preamble, span
from perfdb.report.layouts.judge.compare_table import row_name
from perfdb.report.words import device_word
from perfdb.safety.text import plain
from perfdb.terms.units import show_change, show_value


def render_junit(gate: Gate) -> str:
    """A regression is a failure, a doubt is a skipped test, and a crash or a rule that judged nothing is an error."""
    suite = ElementTree.Element("testsuite", name=_text(f"perfdb {span(gate.comparison)}"))
    for one in gate.rows:
        series = one.row.series
        name = f"{row_name(one.row, backend=True)}: {series.metric or 'run'}"
        case = ElementTree.SubElement(suite, "testcase", classname=_text(device_word(series)), name=_text(name))
        if one.outcome != "pass":
            broke_down = one.row.verdict == "failed" or one.cause == "failed its own check"
            kind = "skipped" if one.outcome == "doubt" else "error" if broke_down else "failure"
            ElementTree.SubElement(case, kind, message=_text(" ".join(one.reasons))).text = _details(one)
        else:
            ElementTree.SubElement(case, "system-out").text = _details(one)
    errors = dict.fromkeys(gate.comparison.unreadable, "The file could not be read.")
    errors |= dict.fromkeys(gate.unmatched, "The rule matched no result.")
    if "nothing was compared" in gate.causes:
        errors["comparison"] = "Nothing was compared."
    for name, message in errors.items():
        case = ElementTree.SubElement(suite, "testcase", classname="perfdb", name=_text(name))
        ElementTree.SubElement(case, "error", message=message)
    kinds = Counter(case[0].tag for case in suite)
    counts = {"tests": len(suite), "failures": kinds["failure"], "errors": kinds["error"], "skipped": kinds["skipped"]}
    suite.attrib |= {name: str(number) for name, number in counts.items()}
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(_text, [*preamble(gate.comparison), *gate.notes]))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "us-ascii").decode()}\n'


def _details(one: GateRow) -> str:
    row = one.row
    sides = [f"{show_value(s.value, row.series.unit)} (runs: {s.runs})" if s else "none" for s in (row.base, row.head)]
    lines = [f"{row.verdict}{'?' * row.suspect}: {sides[0]} -> {sides[1]} {show_change(row.change)}".rstrip()]
    if row.low is not None:
        lines.append(f"95% interval: {show_change(row.low)} to {show_change(row.high)}")
    return "\n".join(map(_text, [*lines, *one.reasons, *row.notes]))


def _text(text: str) -> str:
    """XML cannot hold control codes or these two non-characters, even escaped."""
    return plain(text).replace("\ufffe", "").replace("\uffff", "")
