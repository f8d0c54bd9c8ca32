"""A submission's `accuracy.txt`: whatever the model's scoring script printed."""

import re
from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.mlperf.scores import SCORE, scores_in
from perfdb.ingest.formats.mlperf.submission import filed_as, inference_context, with_params
from perfdb.records import Origin, Result, Run

_NAME = re.compile(r"(?:(baseline|compliance)_)?accuracy\.txt")
_SIGNATURE = re.compile(r"(?m)^(?:hash=[0-9a-f]{64}$|accuracy=[\d.]+%, good=\d+, total=\d+)")


def _is_responses(document: Document) -> bool:
    """What the scoring script reads. It lies beside every test's logs."""
    return document.path.name == "mlperf_log_accuracy.json" and document.opening.startswith("[")


def _recognise(document: Document) -> bool:
    if _is_responses(document):
        return True
    if _NAME.fullmatch(document.path.name):
        return bool(SCORE.search(document.sample) or _SIGNATURE.search(document.sample))
    is_signed = ("hash=" in document.sample or ", good=" in document.sample) and _SIGNATURE.search(document.sample)
    return bool(is_signed and SCORE.search(document.sample))


def _parse(document: Document) -> Iterator[Run]:
    if _is_responses(document):
        return
    scores: dict[str, Result] = {}
    for number, line in document.lines():
        scores |= {score.metric: score for score in scores_in(line, number)}
    if not scores:
        return
    run = inference_context(document)
    if (named := _NAME.fullmatch(document.path.name)) and named[1]:
        # An audit scores a small subset twice, and neither is the model's accuracy.
        run = with_params(run, Origin.PATH, rerun=f"{run.params.get('rerun', 'audit')}/{named[1]}")
    yield replace(run, results=list(scores.values()), line=1)


FORMAT = Format(
    name="mlperf-accuracy",
    summary="MLPerf accuracy.txt: the quality scores of an inference test",
    recognise=_recognise,
    parse=_parse,
    priority=Priority.LOOSE,
    filed_as=filed_as,
)
