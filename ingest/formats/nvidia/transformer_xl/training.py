"""Transformer-XL's training log, from PyTorch or from TensorFlow."""

import re

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.nvidia.transformer_xl.console import has_arguments, parse

_SIGN = re.compile(
    r"(?m)^ *(?:(?:\| *epoch +\d+ +)?step +\d+ \|(?: batches [\d /]{1,30}\|)? lr [^\n]{1,120}tok/s +\d"
    r"|Training throughput: \S+ tok/s)"
)


def is_training_log(document: Document) -> bool:
    """Whether the log shows training, by its steps or by its arguments."""
    if document.mentions("tok/s") and _SIGN.search(document.sample):
        return True
    return has_arguments(document) and document.mentions("max_step=")


FORMAT = Format("transformer-xl-train", "NVIDIA Transformer-XL: the log of training", is_training_log, parse)
