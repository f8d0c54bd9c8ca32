"""A rule for tables from its YAML, with errors that name the file and the key."""

from dataclasses import replace
from typing import cast, get_args

from perfdb.ingest.rules.line_pattern import LinePattern
from perfdb.ingest.rules.rule import alternatives, chosen, context_in, measured, name_in
from perfdb.ingest.rules.tables.rule import FieldRule, Layout, Reading, Role, TableRule
from perfdb.ingest.tables.turning import Turn
from perfdb.settings.file import Setting

_LAYOUT_KEYS = ("fields", "read", "rows", "lines", "under", "where", "turn", "lists")
_KEYS = ("name", "summary", "recognise", "context", "key", "samples")
_RESULT_KEYS = ("role", "metric", "unit", "better", "warmup", "reduce", "context", "pattern", "per", "fail")
_OTHER_KEYS = ("role", "name", "ok", "pattern", "blank")
_ROLES = {word: cast(Role, word) for word in get_args(Role)}
_READINGS = {word: cast(Reading, word) for word in get_args(Reading)}


def read_table_rule(written: Setting) -> TableRule:
    """The rule that this YAML states. Raises UsageError, naming the key, if it is wrongly written."""
    if written["tables"]:
        entries = [entry.only(_LAYOUT_KEYS) for entry in written.only((*_KEYS, "tables"))["tables"].entries()]
    else:
        entries = [written.only((*_KEYS, *_LAYOUT_KEYS))]
    layouts = [_layout(entry) for entry in entries]
    recognise = written["recognise"]
    needs = _texts(recognise["fields"]) if isinstance(recognise.value, dict) else []
    results = [name for layout in layouts for name, rule in layout.fields.items() if rule.role == "result"]
    fixed, captures = context_in(written["context"])
    return TableRule(
        name=name_in(written),
        layouts=layouts,
        summary=written["summary"].text(f"Tables that give {', '.join(results[:4])}"),
        recognise=() if needs and recognise.only(("fields",)) else alternatives(recognise),
        needs=needs,
        fixed=fixed,
        captures=captures,
        written=written,
    )


def _layout(entry: Setting) -> Layout:
    fields = {name: _field(rule) for name, rule in entry["fields"].items()}
    if not any(rule.role == "result" for rule in fields.values()):
        entry["fields"].refuse("name at least one result, as in `latency_ms: {metric: latency, unit: ms}`.")
    return Layout(
        fields,
        reading=chosen(entry["read"], _READINGS) if entry["read"] else "tables",
        path=entry["rows"].text(),
        line_patterns=[LinePattern(pattern.text(), pattern.key) for pattern in entry["lines"].entries()],
        under=entry["under"].text(),
        where={name: _texts(values) for name, values in entry["where"].items()},
        turn=_turn(entry["turn"]) if entry["turn"] else None,
        unzips=bool(entry["lists"]) and chosen(entry["lists"], {"rows": True, "samples": False}),
    )


def _field(entry: Setting) -> FieldRule:
    if not isinstance(entry.value, dict):
        return FieldRule(chosen(entry, _ROLES))
    role = chosen(entry["role"], _ROLES) if entry["role"] else "result"
    entry.only(_RESULT_KEYS if role == "result" else _OTHER_KEYS)
    pattern = LinePattern(entry["pattern"].text(), entry["pattern"].key) if entry["pattern"] else None
    if role != "result":
        fills_down = bool(entry["blank"]) and chosen(entry["blank"], {"above": True, "nothing": False})
        return FieldRule(role, entry["name"].text(), ok=_texts(entry["ok"]), pattern=pattern, fills_down=fills_down)
    metric, (context, captures) = measured(entry["metric"].text(), entry), context_in(entry["context"])
    if captures:
        entry["context"].refuse("a field's own context takes plain values, as in `{hardware: A100}`.")
    rule = FieldRule(role, metric.name, metric.unit, metric.better, metric.warmup, metric.reduction, context)
    fail = LinePattern(entry["fail"].text(), entry["fail"].key) if entry["fail"] else None
    return replace(rule, pattern=pattern, per=entry["per"].text(), fail=fail)


def _turn(entry: Setting) -> Turn:
    entry.only(("names", "values", "statistics", "unit", "drop"))
    if not entry["names"] or not (entry["values"] or entry["statistics"]):
        entry.refuse("name the columns, as in `{names: metric, values: value, unit: unit}`.")
    names, values, statistics, drop = (_texts(entry[key]) for key in ("names", "values", "statistics", "drop"))
    return Turn(names, values, statistics, entry["unit"].text(), drop)


def _texts(setting: Setting) -> list[str]:
    return [entry.text() for entry in setting.entries()]
