"""Names the rows, columns and curves of a table by only what tells them apart."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from perfdb.queries.matrix.keys import LOAD, NAMES, RATES, STACK, WORK, Facts, in_order, picked, varying
from perfdb.records import Param
from perfdb.terms.params import show_params

_SAY_NOTHING_ALONE = {"yes", "no", "on", "off", "none", "auto", "default"}
_NEVER_IMPLIED = (*NAMES, "backend", "precision", *WORK, "devices", "tp")
_WORTH_SAYING = (*NAMES, "backend", "precision", *WORK, *LOAD)


def label(facts: Facts) -> str:
    """`bert fp16 b8 Offline tp=2`. A word that speaks for itself needs no key, and none is said twice."""
    if "tp" in facts and facts["tp"] == facts.get("devices"):
        facts = {key: value for key, value in facts.items() if key != "devices"}
    words = []
    for key, value in facts.items():
        is_word = isinstance(value, str) and value[:1].isalpha() and value.lower() not in _SAY_NOTHING_ALONE
        words.append(str(value) if key in NAMES or (is_word and len(str(value)) > 1) else _keyed(key, value))
    said = [word.lower() for key, word in zip(facts, words, strict=True) if key in ("benchmark", *STACK)]

    def is_implied(key: str, word: str) -> bool:
        return key in ("precision", *STACK) and any(word.lower() in one and word.lower() != one for one in said)

    return " ".join(word for key, word in zip(facts, words, strict=True) if not is_implied(key, word))


def telling_keys(among: Sequence[Facts], leading: Sequence[str] = ()) -> list[str]:
    """The fewest keys that tell apart those which agree on the leading keys. Devices are always named."""
    groups = defaultdict(list)
    for facts in among:
        groups[tuple(map(facts.get, leading))].append(facts)
    found = {"hardware"}.intersection(varying(among))
    for alike in groups.values():
        keys = varying(alike)
        distinct = _distinct(alike, keys)
        for key in reversed(keys.copy()):
            fewer = [other for other in keys if other != key]
            if key not in _NEVER_IMPLIED and _distinct(alike, fewer) == distinct:
                keys = fewer
        found.update(keys)
    return in_order(found.difference(leading))


def labels(among: Sequence[Facts], leading: Sequence[str] = ()) -> list[str]:
    """A name for each: the leading keys that vary, then whatever else is needed."""
    differing = varying(among)
    keys = [*(key for key in leading if key in differing), *telling_keys(among, leading)]
    return [label(picked(facts, keys)) for facts in among]


def in_common(among: Collection[Facts], *, but: Collection[str] = ()) -> Facts:
    """What a heading should say of them all."""
    left_out = {*varying(among), *but}
    return picked(next(iter(among), {}), (key for key in _WORTH_SAYING if key not in left_out))


def _keyed(key: str, value: Param) -> str:
    return f"{value} req/s" if key in RATES and key != "rate" else show_params({key: value})


def _distinct(among: Collection[Facts], keys: Sequence[str]) -> int:
    return len({tuple(map(facts.get, keys)) for facts in among})
