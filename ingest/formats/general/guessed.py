"""Anyone's own results file, read by the rule that `perfdb.ingest.guess` finds for it."""

import re
from collections.abc import Iterable

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.guess.gate import is_named_for_results, is_worth_a_guess
from perfdb.records import Run


def _parse(document: Document) -> Iterable[Run]:
    from perfdb.ingest.guess.rule import guess_rule
    from perfdb.ingest.rules.tables.apply import runs_in_tables
    from perfdb.ingest.rules.tables.writing import described

    warnings = len(document.warnings)
    try:
        rule = guess_rule(document)
    except ReadError as error:
        # Nobody said that this file holds results, so its faults are no error, and most are not worth a word.
        del document.warnings[warnings:]
        if is_named_for_results(document.path) or re.search("latency|throughput", document.lower_sample):
            document.warn(error.message, error.line)
        return ()
    del document.warnings[warnings:]
    if rule is None:
        return ()
    document.understood = described(rule)
    return runs_in_tables(rule, document)


FORMAT = Format(
    "guessed",
    "Your own results, tried last: tables, JSON, YAML and labelled numbers in a log",
    is_worth_a_guess,
    _parse,
    Priority.GUESS,
)
