"""The logs in Lambda's tree that no other format owns: a lone headline, or a crash before any sign of the script."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.figures import Figures, LabelMeaning
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.nvidia.console import ConsoleContext
from perfdb.ingest.formats.nvidia.lambda_labs.tree import is_in_tree
from perfdb.ingest.formats.nvidia.settings import WORK_KEYS
from perfdb.ingest.text.arguments import options_of
from perfdb.ingest.text.numbers import NUMBER
from perfdb.records import Run

# BERT's and Mask R-CNN's, in sequences and images a second.
_HEADLINE = re.compile(rf"(training throughput|Training perf is): +({NUMBER})")
_ITERATION = re.compile(rf"iter: (\d{{1,9}})  loss: ({NUMBER}) \(.{{0,2000}}?  time: ({NUMBER}) \(")
_THROUGHPUT = LabelMeaning("throughput", "samples/s")


def _parse(document: Document) -> Iterator[Run]:
    console, figures = ConsoleContext(document), Figures()
    console.line = 1
    for number, line in document.lines():
        if headline := _HEADLINE.search(line):
            figures.headline(_THROUGHPUT, headline[1], headline[2], number)
        elif iteration := _ITERATION.search(line):
            figures.reading(LabelMeaning("loss"), "loss", iteration[2], number, int(iteration[1]))
            figures.reading(LabelMeaning("latency", "s"), "time", iteration[3], number, int(iteration[1]))
        elif line.startswith("python") and " run_squad.py " in line:
            console.settings.update({key: value for key, value in options_of(line).items() if key in WORK_KEYS})
        else:
            console.see(number, line)
    # A shell script works the headline out afterwards, so it does not show that the run survived.
    yield console.run(figures.results(), finished=_THROUGHPUT in figures and not console.crash.reason, mode="train")


def _recognise(document: Document) -> bool:
    if not is_in_tree(document) or document.path.suffix != ".txt":
        return False
    crashed = document.mentions("Traceback (most recent call last)")
    return crashed or any(pattern.search(document.sample) for pattern in (_HEADLINE, _ITERATION))


FORMAT = Format(
    "lambda-log",
    "Lambda's deeplearning-benchmark: BERT and Mask R-CNN headlines, and runs that died at the start",
    _recognise,
    _parse,
    Priority.LOOSE,
)
