"""The quality scores of the inference benchmarks, under the labels that their scripts and the tables print."""

import re
from collections.abc import Iterator

from perfdb.ingest.numbers import NUMBER
from perfdb.ingest.results import result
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
    "fid_score": ("fid", ""),
    "clip_score": ("clip_score", ""),
}
_LABELS = "|".join(sorted(map(re.escape, _SCORES), key=len, reverse=True))
SCORE = re.compile(
    rf"""(?<![\w.])(?P<label>{_LABELS})['"]? ?[:=] ?(?:np\.float\d\d\()?['"]?(?P<value>{NUMBER})(?P<percent>%)?""",
    re.IGNORECASE | re.ASCII,
)


def scores_in(text: str, line: int) -> Iterator[Result]:
    for found in SCORE.finditer(text):
        metric, unit = _SCORES[found["label"].lower()]
        # A score that is usually a percentage may be a fraction when it has no sign and is below one.
        if unit and not found["percent"] and 0 < float(found["value"].replace(",", "")) < 1:
            unit = ""
        better: Better = "lower" if metric in ("wer", "fid") else "higher"
        yield result(metric, found["value"], unit, label=found["label"], line=line, better=better)
