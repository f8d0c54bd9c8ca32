"""Transformer-XL's evaluation log."""

import re

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.nvidia.transformer_xl.console import has_arguments, parse
from perfdb.ingest.formats.nvidia.transformer_xl.training import is_training_log

_SIGN = re.compile(
    r"(?m)^ *(?:Evaluating with:? (?:bsz \d+,? )?math \w+|Throughput Avg: \S+ tok/s"
    r"|\| step +\d+ \| batches [\d /]{1,30}\| ms/batch +\S+ \| tok/s)"
)


def _recognise(document: Document) -> bool:
    hinted = document.mentions("Evaluating with") or document.mentions("tok/s")
    return bool((hinted and _SIGN.search(document.sample)) or has_arguments(document)) and not is_training_log(document)


FORMAT = Format("transformer-xl-eval", "NVIDIA Transformer-XL: the log of evaluation", _recognise, parse)
