"""The columns of figures in a sophon-demo table: times, a language model's speed, and scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from perfdb import metrics
from perfdb.ingest.formats.sophgo.builds import rate
from perfdb.ingest.numbers import NUMBER
from perfdb.ingest.results import result
from perfdb.records import Better, Result
from perfdb.units import base_unit

CALCULATE = re.compile(r"calculate[ _]+time", re.IGNORECASE)

_STAGE = re.compile(r"[a-z][a-z\d_ ]{0,60}?[_ ]time\b", re.IGNORECASE)
_FIRST_TOKEN = re.compile(r"first[ _]token|\bftl\b|\bttft\b", re.IGNORECASE)
_TOKEN_RATE = re.compile(r"tokens?(?:[ _]per[ _]sec|/s)|\btps\b", re.IGNORECASE)
_BRACKETED = re.compile(r" ?[(（] ?([^()（）]{1,20}?) ?[)）]")
_FIGURE = re.compile(rf"({NUMBER}) ?([mu]?s|%|tokens?/s)? ?(?:[(（](\d{{1,4}}) ?(?:images|张|batch)[^()]*[)）])?")
_OVERLAP = re.compile(r"m?ap ?@? ?(?:iou ?= ?)?(0?\.\d\d?|[57][05])( ?[:-] ?(?:0?\.)?95)?")
_CHINESE = {"准确率": "accuracy", "精度": "accuracy", "召回率": "recall"}
_SCORES: dict[Better, re.Pattern[str]] = {
    "higher": re.compile(
        r"(?:^|_)(?:m?a[pr]|[am]?acc[a-z]*|top_?[15]|mota"
        r"|psnr|ssim|[fm]_?score|hmean|precision|m?iou|dice)(?:_|$)"
    ),
    "lower": re.compile(r"(?:^|_)(?:eer|epe|lpips)(?:_|$)"),
}


@dataclass(frozen=True, slots=True)
class Column:
    label: str
    kind: Literal["calculate", "stage", "tokens", "score"]
    metric: str
    unit: str
    """Empty where the header states none."""

    @property
    def is_time(self) -> bool:
        return self.kind in ("calculate", "stage") or self.metric == "ttft"

    def results(self, cell: str, line: int) -> list[Result]:
        if not (figure := _FIGURE.fullmatch(cell)):
            return []
        value, unit, batch = figure[1], figure[2] or self.unit, figure[3]
        if self.kind == "score":
            known = next((better for better, words in _SCORES.items() if words.search(self.metric)), None)
            better = metrics.direction(self.metric) or known
            return [result(self.metric, value, unit, label=self.label, line=line, better=better)]
        if self.is_time and base_unit(unit)[0] != "s":
            return []
        # A note such as `(4 images)` marks the rare figure that was not divided by the batch size.
        name = self.metric if batch or self.kind == "tokens" else f"{self.metric}[per_sample]"
        found = result(name, value, unit, label=self.label, line=line)
        return (
            [found, *rate("throughput", "samples/s", int(batch or 1), found)] if self.kind == "calculate" else [found]
        )


def column_of(label: str, cells: Sequence[str]) -> Column | None:
    """None for a column of names or settings."""
    stated = _BRACKETED.search(label)
    unit, name = stated[1] if stated else "", _BRACKETED.sub("", label).strip()
    time_unit = unit if base_unit(unit)[0] == "s" else ""
    if CALCULATE.search(label):
        return Column(label, "calculate", "latency", time_unit)
    if _FIRST_TOKEN.search(label):
        return Column(label, "tokens", "ttft", time_unit)
    if _TOKEN_RATE.search(label):
        return Column(label, "tokens", "throughput", "tokens/s")
    if stage := _STAGE.search(name):
        return Column(label, "stage", metrics.metric_name(stage[0]), time_unit)
    if time_unit:
        return Column(label, "stage", f"{metrics.metric_name(name)}_time", time_unit)
    # Settings are whole numbers, or thresholds.
    has_fractions = any(_FIGURE.fullmatch(cell) and ("." in cell or "%" in cell) for cell in cells)
    if not has_fractions or re.search("thresh|阈值|version|版本", label.lower()):
        return None
    # A bracket holds a unit or a subset, as in `ACC(%)` and `AP(hard)`.
    is_unit = unit in ("%", "dB")
    metric = "throughput" if name.lower() == "fps" else _score_name(name.lower() if is_unit else label.lower())
    return Column(label, "score", metric, "samples/s" if metric == "throughput" else unit if is_unit else "")


def _score_name(name: str) -> str:
    if overlap := _OVERLAP.fullmatch(name):
        threshold = overlap[1].rpartition(".")[2].ljust(2, "0")
        return "map" if overlap[2] else metrics.qualified("map", f"iou_{threshold}")
    return _CHINESE.get(name) or metrics.metric_name(name)
