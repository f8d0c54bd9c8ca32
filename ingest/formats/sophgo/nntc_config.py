"""A model-zoo config for the NNTC compilers. One that holds TPU-MLIR commands too gives those plans as well."""

from perfdb.ingest.format import Format
from perfdb.ingest.formats.sophgo.config import NNTC_KEYS
from perfdb.ingest.formats.sophgo.config_plans import has_flavour, parse

FORMAT = Format(
    name="tpu-perf-nntc-config",
    summary="Sophgo model-zoo configs for NNTC: the timing and accuracy runs that they plan",
    recognise=lambda document: has_flavour(document, NNTC_KEYS),
    parse=parse,
)
