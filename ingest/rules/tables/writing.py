"""A rule for tables written out: as a rule file, and in a few lines for people."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import yaml

from perfdb.ingest.rules.tables.rule import FieldRule, Layout, TableRule
from perfdb.terms.metrics import direction
from perfdb.terms.units import base_unit

_HEADER = """\
# How perfdb reads this file. Correct what is wrong.
# Roles: result (it has a metric), param, benchmark, backend, hardware, commit, time, step, env, failure, ignore.
# Save it as {name}.yaml, and name it in perfdb.yaml:  formats: [{name}.yaml]
"""
_ARROWS = {"higher": " ↑", "lower": " ↓"}
_TOLD = ("benchmark", "backend", "hardware", "commit", "time", "step", "failure")


class _Inline(dict[str, Any]):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(_Inline, lambda dumper, entry: dumper.represent_mapping("tag:yaml.org,2002:map", entry, True))


def rule_text(rule: TableRule) -> str:
    """The rule file that gives this rule when it is read."""
    layouts = [_layout_entry(layout) for layout in rule.layouts]
    recognise = _Inline(fields=list(rule.needs)) if rule.needs else rule.recognise and _Inline(any=rule.recognise)
    captures = {key: _Inline(pattern=[one.written for one in patterns]) for key, patterns in rule.captures.items()}
    entries: dict[str, Any] = {"name": rule.name, "summary": rule.summary, "recognise": recognise}
    entries |= {"context": _context_entry({**rule.fixed, **captures})}
    entries |= {"key": rule.written["key"].value}
    entries |= layouts[0] if len(layouts) == 1 else {"tables": layouts}
    entries |= {"samples": rule.written["samples"].value}
    text = yaml.dump(_stated(entries), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    return _HEADER.format(name=rule.name) + text


def described(rule: TableRule) -> tuple[str, ...]:
    """What the rule makes of a file's fields: a line for its results, one for its params, and one for its context."""
    fields = [(name, field) for layout in rule.layouts for name, field in layout.fields.items()]
    results = [f"{field.name}{_measure(field)}" for _, field in fields if field.role == "result"]
    params = [field.name or name for name, field in fields if field.role == "param"]
    own = [key for _, field in fields for key in field.context]
    params += [key.removeprefix("params.") for key in own if key.startswith("params.")]
    context = [f"{field.role} from {name}" for name, field in fields if field.role in _TOLD]
    context += [f"{key} from each column's name" for key in own if key in _TOLD]
    lines = {"results": results, "params": params, "context": context}
    return tuple(f"{title}: {', '.join(dict.fromkeys(parts))}" for title, parts in lines.items() if parts)


def _measure(field: FieldRule) -> str:
    return (f" ({field.unit})" if field.unit else "") + _ARROWS.get(better_of(field) or "", "")


def better_of(field: FieldRule) -> str | None:
    """The direction that a result's rule gives, by its own word or by the metric's name."""
    return direction(field.name, base_unit(field.unit)[0]) if field.better == "by name" else field.better


def _layout_entry(layout: Layout) -> dict[str, Any]:
    entry = {
        "read": layout.reading if layout.reading != "tables" else "",
        "rows": layout.path,
        "lines": [pattern.written for pattern in layout.line_patterns],
        "under": layout.under,
        "where": _Inline(layout.where),
        "lists": "rows" if layout.unzips else "",
        "turn": layout.turn and _Inline(_stated(asdict(layout.turn))),
        "fields": {name: _field_entry(field) for name, field in layout.fields.items()},
    }
    return _stated(entry)


def _field_entry(field: FieldRule) -> str | _Inline:
    entry = _stated(dict(_field_keys(field)))
    return field.role if entry.keys() <= {"role"} else _Inline(entry)


def _field_keys(field: FieldRule) -> Iterator[tuple[str, object]]:
    if field.role == "result":
        yield from (("metric", field.name), ("unit", field.unit), ("warmup", field.warmup), ("reduce", field.reduction))
        yield "better", "" if field.better == "by name" else field.better or "neither"
        yield from (("per", field.per), ("fail", field.fail and field.fail.written))
        yield "context", _context_entry(field.context)
    else:
        yield from (("role", field.role), ("name", field.name), ("ok", list(field.ok)))
        yield "blank", "above" if field.fills_down else ""
    yield "pattern", field.pattern and field.pattern.written


def _context_entry(context: Mapping[str, object]) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    for key, value in context.items():
        section, _, name = key.partition(".")
        entry[section] = {**entry.get(section, {}), name: value} if name else value
    return entry


def _stated(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
