"""The logs in Lambda's tree that no other format owns: a lone headline, or a crash before any sign of the script."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.nvidia.console import Console, lines_of, without_last_number
from perfdb.ingest.formats.nvidia.result_tree import is_in_tree
from perfdb.ingest.numbers import NUMBER
from perfdb.ingest.results import result
from perfdb.records import Run

# BERT's and Mask R-CNN's, in sequences and images a second.
_HEADLINE = re.compile(rf"(training throughput|Training perf is): +({NUMBER})")


def _parse(document: Document) -> Iterator[Run]:
    console, results = Console(document), []
    console.line = 1
    for number, line, cut in lines_of(document):
        if headline := _HEADLINE.search(without_last_number(line) if cut else line):
            results = [result("throughput", headline[2], "samples/s", label=headline[1], line=number)]
        else:
            console.see(number, line)
    # A shell script works the headline out afterwards, so it does not show that the run survived.
    yield console.run(results, finished=bool(results) and not console.crash.reason, mode="train")


def _recognise(document: Document) -> bool:
    if not is_in_tree(document) or document.path.suffix != ".txt":
        return False
    return document.mentions("Traceback (most recent call last)") or bool(_HEADLINE.search(document.sample))


FORMAT = Format(
    "lambda-log",
    "Lambda's deeplearning-benchmark: BERT and Mask R-CNN headlines, and runs that died at the start",
    _recognise,
    _parse,
    Priority.LOOSE,
)
