"""Rule files as formats, and how to tell a rule file from a log."""

import re
from collections.abc import Iterable
from pathlib import Path

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.rules.rule import Rule, load_rule
from perfdb.records import Notice, Origin, Run

_TOP_KEYS = re.compile(r"^(metrics|samples):", re.MULTILINE)


def built_in_format(file: Path) -> Format:
    """The format of a rule file that comes with perfdb. The tests check its samples, so this does not."""
    return _as_format(load_rule(file), Priority.NORMAL, Origin.FILE)


def proved_format(file: Path, priority: Priority) -> tuple[Format, list[Notice]]:
    """The format of a user's rule file, with any warnings. Raises UsageError if it is wrong or fails its samples."""
    from perfdb.ingest.rules.proof import prove

    rule = load_rule(file)
    return _as_format(rule, priority, Origin.SETTINGS), prove(rule)


def is_rule_file(document: Document) -> bool:
    """Whether the document is itself a rule file, whose sample lines must not be stored as results."""
    if document.path.suffix.lower() not in (".yaml", ".yml") or not document.mentions("metrics:", "expect"):
        return False
    return len(set(_TOP_KEYS.findall(document.sample))) == 2


def _as_format(rule: Rule, priority: Priority, fixed_origin: Origin) -> Format:
    def recognise(document: Document) -> bool:
        if rule.recognise:
            return any(document.mentions(*texts) for texts in rule.recognise)
        from perfdb.ingest.rules.apply import recognises

        return recognises(rule, document)

    def parse(document: Document) -> Iterable[Run]:
        from perfdb.ingest.rules.apply import runs_in

        return runs_in(rule, document, fixed_origin)

    return Format(rule.name, rule.summary, recognise, parse, priority)
