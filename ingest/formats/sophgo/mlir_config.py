"""A model-zoo config for TPU-MLIR."""

from perfdb.ingest.format import Format
from perfdb.ingest.formats.sophgo.config import MLIR_KEYS, NNTC_KEYS
from perfdb.ingest.formats.sophgo.config_plans import has_flavour, parse

FORMAT = Format(
    name="tpu-perf-mlir-config",
    summary="Sophgo model-zoo configs for TPU-MLIR: the timing and accuracy runs that they plan",
    recognise=lambda document: has_flavour(document, MLIR_KEYS) and not has_flavour(document, NNTC_KEYS),
    parse=parse,
)
