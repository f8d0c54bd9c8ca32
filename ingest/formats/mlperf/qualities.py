"""What a training's evaluations measure. Every benchmark logs its quality as `eval_accuracy`, whatever that is."""

import re
from collections.abc import Iterator

from perfdb.ingest.formats.mlperf.events import Event
from perfdb.ingest.structured.json_fields import text_in
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Better

_BY_BENCHMARK: tuple[tuple[str, str, Better], ...] = (
    (r".*grpo", "eval_accuracy", "higher"),
    (r"llama|gpt|flux|deepseek", "eval_loss", "lower"),
    (r"rnnt", "eval_wer", "lower"),
    (r"gnmt|transformer", "eval_bleu", "higher"),
    (r"resnet|bert|ssd|retina|3d-unet|dlrm|mask|minigo|ncf|rgat|deepcam|openfold", "eval_accuracy", "higher"),
)
_BY_NAME: dict[str, tuple[str, Better]] = {
    "fid": ("eval_fid", "lower"),
    "clip": ("eval_clip_score", "higher"),
    "bbox": ("eval_map[bbox]", "higher"),
    "segm": ("eval_map[segm]", "higher"),
    "eval_error": ("eval_error", "lower"),
}
FIRST_ROUND_TARGETS = {
    "resnet": {"": 0.749},
    "ssd": {"": 0.212},
    "maskrcnn": {"bbox": 0.377, "segm": 0.339},
    "gnmt": {"": 21.8},
    "transformer": {"": 25.0},
    "ncf": {"": 0.635},
    "minigo": {"": 0.4},
}
"""From the rules of v0.5, for a log that does not state its own."""


def evaluated(event: Event) -> Iterator[tuple[str, float]]:
    """The (name, value) pairs of an evaluation. The name is empty for the benchmark's one quality."""
    value = event.value
    while isinstance(value, dict) and (inner := value.keys() & {"value", "accuracy"}):
        value = value[min(inner)]
    named = text_in(event.metadata.get("metric")) or event.key
    for name, cell in value.items() if isinstance(value, dict) else [(named, value)]:
        is_known = name.lower() in _BY_NAME
        if (number := number_or_none(cell)) is not None and (is_known or not isinstance(value, dict)):
            yield name.lower() if is_known else "", number


def quality_of(benchmark: str, name: str) -> tuple[str, Better | None]:
    """(metric, direction) for one of the names that `evaluated` gives."""
    known = ((metric, better) for models, metric, better in _BY_BENCHMARK if re.match(models, benchmark.lower()))
    return _BY_NAME.get(name) or next(known, ("eval_accuracy", None))
