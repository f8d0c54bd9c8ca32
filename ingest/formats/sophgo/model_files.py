"""What a bmodel's path, and the name that tpu-perf gives its log, suggest about the build."""

import re

from perfdb.ingest.formats.sophgo.builds import PRECISION, build_params
from perfdb.records import Param

_BATCH = re.compile(r"(?<![a-z0-9])(\d{1,4})b(?=\.(?:\w+\.)?compilation|(?:_\dcore)?(?:\.bmodel)?$)", re.IGNORECASE)
_BATCH_AFTER_PRECISION = re.compile(rf"_{PRECISION}_(\d{{1,4}})b_", re.IGNORECASE)
_DEFAULT_FOLDER = re.compile(r"\d+b(\.fp)?\.compilation")
_BUILD_WORDS = re.compile(
    rf"[_-](?:{PRECISION}|(?:bm)?168[48](?:x2?)?|cv186(?:x|ah)|cv84x6|\dcores?|core\d|asym)(?![a-z0-9])",
    re.IGNORECASE,
)
_LOG_NAME = re.compile(r"(?:compare-)?run\.(?:(\d)_)?(.+)\.log")


def model_file_params(path: str) -> dict[str, Param]:
    """The params that a model file's path hints at. They may be wrong: a BF16 build's folder can say fp16."""
    name = path.removesuffix("/compilation.bmodel").rstrip("/").rpartition("/")[2]
    params = build_params(name)
    if default := _DEFAULT_FOLDER.fullmatch(name):
        params["precision"] = "fp32" if default[1] else "int8"
    # A language model's name may hold its size, as in `chat-7b_int4`; a batch size follows the precision.
    if "precision" in params and (batch := _BATCH.search(name) or _BATCH_AFTER_PRECISION.search(name)):
        params["batch_size"] = int(batch[1])
    return params


def model_name(file: str) -> str:
    """The file's stem, less its chip, precision, batch size and cores."""
    stem, batch_size = file.rpartition("/")[2].removesuffix(".bmodel"), model_file_params(file).get("batch_size")
    return _BUILD_WORDS.sub("", re.sub(rf"(.*)[_-]{batch_size}b(?=_|$)", r"\1", stem))


def log_name_params(name: str) -> dict[str, Param]:
    """The params in a log's name: `run.FOLDER.log`, `run.PREC.log` or `run.CORES_PREC.log`."""
    found = _LOG_NAME.fullmatch(name)
    return build_params(f"core{found[1] or 1}") | model_file_params(found[2]) if found else {}
