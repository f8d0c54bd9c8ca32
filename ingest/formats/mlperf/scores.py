"""The quality scores of the inference benchmarks, under the labels that their scripts and the tables print."""

import re
from collections.abc import Iterator

from perfdb.ingest.results import result
from perfdb.ingest.text.numbers import NUMBER
from perfdb.records import Better, Result

# Lengths such as `gen_len` and `tokens_per_sample` are printed among these, and are no scores.
_SCORES = {
    **{name: (name, "") for name in ("rouge1", "rouge2", "rougel", "rougelsum", "exact_match", "f1", "bleu")},
    **dict.fromkeys(("accuracy", "acc"), ("accuracy", "%")),
    **dict.fromkeys(("word error rate", "wer"), ("wer", "%")),
    **dict.fromkeys(("accuracy: mean", "dice"), ("dice", "")),
    **dict.fromkeys(("gsm8k", "gsm8k_accuracy"), ("accuracy[gsm8k]", "%")),
    **dict.fromkeys(("mbxp", "mbxp_accuracy"), ("accuracy[mbxp]", "%")),
    "auc": ("auc", "%"),
    "map": ("map", "%"),
    "nds": ("nds", ""),
    "mean iou": ("miou", ""),
    "overall acc": ("accuracy", "%"),
    "mean acc": ("accuracy[class_mean]", "%"),
    "freqw acc": ("accuracy[frequency_weighted]", "%"),
    "fid_score": ("fid", ""),
    "clip_score": ("clip_score", ""),
    "vbench_score": ("vbench_score", ""),
    "f1_hierarchical": ("f1", ""),
    "total": ("map", ""),
    **dict.fromkeys(("metric/lifetime_ne/rating", "dlrm_ne"), ("normalized_entropy", "")),
    **dict.fromkeys(("metric/lifetime_accuracy/rating", "dlrm_acc"), ("accuracy", "%")),
    **dict.fromkeys(("metric/lifetime_gauc/rating", "dlrm_auc"), ("auc", "%")),
}
# `'Total'` is PointPainting's mean over its classes. In any other spelling the word counts samples.
_PATTERNS = (r"(?<=')(?-i:Total)(?=')" if label == "total" else re.escape(label) for label in _SCORES)
_LABELS = "|".join(sorted(_PATTERNS, key=len, reverse=True))
SCORE = re.compile(
    rf"""(?<![\w.])(?P<label>{_LABELS})['"]? *[:=] *(?:np\.float\d\d\()?['"]?(?P<value>{NUMBER})(?P<percent>%)?""",
    re.IGNORECASE | re.ASCII,
)


def scores_in(text: str, line: int) -> Iterator[Result]:
    """Each labelled quality score in a line of text."""
    for found in SCORE.finditer(text):
        metric, unit = _SCORES[found["label"].lower()]
        # A score that is usually a percentage may be a fraction when it has no sign and is below one.
        if unit and not found["percent"] and 0 < float(found["value"].replace(",", "")) < 1:
            unit = ""
        better: Better = "lower" if metric in ("wer", "fid", "normalized_entropy") else "higher"
        yield result(metric, found["value"], unit, label=found["label"], line=line, better=better)
