"""The labelled figures on one line of a program's log, such as `loss: 6.27, throughput: 812.5 samples/sec`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from perfdb.ingest.numbers import NUMBER
from perfdb.metrics import metric_name, percentile, qualified

_RATE = r"(?:samples|sequences|images|sentences|examples) ?(?:/|per) ?s(?:ec(?:ond)?s?)?\b"
THROUGHPUT = re.compile(
    rf"(?P<measure>throughput) ?[:=][ \t]{{0,40}}(?P<value>{NUMBER}) ?(?P<unit>{_RATE})", re.IGNORECASE
)
_LATENCY = re.compile(
    rf"(?P<measure>latency)(?:[ _](?P<statistic>avg|mean|median|min|max|p\d\d(?:\.\d)?))? ?[:=][ \t]{{0,40}}"
    rf"(?P<value>{NUMBER}) ?(?P<unit>[mun]?s|secs?|seconds)\b(?!/)",
    re.IGNORECASE,
)
_SCORE = re.compile(
    r"(?P<measure>loss|acc(?:uracy)?)(?:_(?P<phase>train|valid|val|eval|test))? ?[:=] {0,40}"
    rf"(?P<value>{NUMBER})(?P<unit> ?%)?",
    re.IGNORECASE,
)
_WORD_BEFORE = re.compile(r"(?<![\w./-])([A-Za-z][\w-]{0,39}?)([ _])$")
_PHASES = {
    **dict.fromkeys(("train", "training"), ""),
    **dict.fromkeys(("val", "valid", "validation"), "valid_"),
    **dict.fromkeys(("eval", "evaluation"), "eval_"),
    "test": "test_",
    "warmup": "warmup_",
}
_STATISTICS = {"min": "_min", "max": "_max", "peak": "_max", "best": "_best", "median": "_median"}
_SUMMARY_WORDS = ("average", "avg", "mean", "overall", "final")
_NO_SUBJECT = re.compile(r"nan|inf|info|debug|current|(?:step|epoch|iter|iteration|batch)[-_]?\d*|[mun]?s|secs?")


class Figure(NamedTuple):
    metric: str
    subject: str
    """A word before the label that may tell two figures apart, as in `loader throughput`."""
    value: str
    unit: str
    label: str
    summary: bool
    """It covers the whole run, and is no single reading."""
    end: int


def throughputs(line: str) -> list[Figure]:
    return [_speed(found, "throughput") for found in THROUGHPUT.finditer(line) if _starts_word(found)]


def latencies(line: str) -> Iterator[Figure]:
    for found in filter(_starts_word, _LATENCY.finditer(line)):
        statistic = (found["statistic"] or "").lower()
        if statistic.startswith("p"):
            yield _speed(found, percentile("latency", statistic[1:]))
        else:
            yield _speed(found, f"latency{_STATISTICS.get(statistic, '')}")


def scores(line: str) -> Iterator[Figure]:
    for found in filter(_starts_word, _SCORE.finditer(line)):
        word, joint = _word_before(found)
        if word.startswith("grad"):  # gradient accumulation
            continue
        phase = (found["phase"] or word).lower()
        if phase in _PHASES:
            prefix = _PHASES[phase]
        else:
            prefix = f"{metric_name(word)}_" if word != "total" and (joint == "_" or word in ("mlm", "nsp")) else ""
        measure = found["measure"].lower() if prefix and phase not in _PHASES else metric_name(found["measure"])
        label = f"{word}{joint}{found['measure']}" if prefix and word else found["measure"]
        yield Figure(prefix + measure, "", found["value"], (found["unit"] or "").strip(), label, False, found.end())


def _speed(found: re.Match[str], metric: str) -> Figure:
    word, joint = _word_before(found)
    summary = word in _SUMMARY_WORDS or found.string.startswith(" (mean)", found.end())
    label = found.string[found.start() : found.start("value")].rstrip(" \t:=")
    subject = ""
    if word in _PHASES or word in _STATISTICS or word in _SUMMARY_WORDS:
        metric = f"{_PHASES.get(word, '')}{metric}{_STATISTICS.get(word, '')}"
        label = f"{word}{joint}{label}"
    elif joint == "_":
        metric, label = qualified(metric, word), f"{word}_{label}"
    elif not _NO_SUBJECT.fullmatch(word):
        subject = word
    unit = "samples/s" if found.re is THROUGHPUT else found["unit"]
    return Figure(metric, subject, found["value"], unit, label, summary, found.end())


def _starts_word(found: re.Match[str]) -> bool:
    return not found.string[max(0, found.start() - 1) : found.start()].isalpha()


def _word_before(found: re.Match[str]) -> tuple[str, str]:
    """The word, and the space or underscore that joins it to the label."""
    before = _WORD_BEFORE.search(found.string, max(0, found.start() - 41), found.start())
    return (before[1].lower(), before[2]) if before else ("", "")
