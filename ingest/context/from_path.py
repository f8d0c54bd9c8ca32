"""What a path plainly says: a commit, a device, a precision, a batch size, and a name for the benchmark."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from perfdb.git import HASH
from perfdb.terms.hardware import device_name, find_device, is_class
from perfdb.terms.params import precision_name

_VERSION = re.compile(r"v\d+(?:\.\d+)+(?:[-.+]?\w+)*|\d+\.\d+\.\d+(?:-?(?:rc|a|b|dev)\d*)?|\d\d\.\d\d-py3?")
_BATCH = re.compile(r"(?<![a-z0-9])(?:bs|bsz|batch[_-]?size|batch)[_=-]?(\d+)(?![a-z0-9])|^b(\d{1,4})$", re.IGNORECASE)
_DEVICES = re.compile(r"(?<![a-z0-9])(?:([1-9]\d*)gpus?|gpus?([1-9]\d*))(?![a-z0-9])", re.IGNORECASE)
# In lower case among other words these are more often a batch size, a length or a variant than a GPU.
_EASILY_MISTAKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:[bh][1-3]00|[alpt]\d|[almp][1-6]0|a16|p100|h20|sn\d0|pod\d+)(?![A-Za-z0-9])"
)
_NOISE = re.compile(
    r"(?<![a-z0-9])(?:"
    r"(?:\d{4}-?\d\d-?\d\d|\d{4}[_.]\d\d[_.]\d\d|\d\d[-_.]\d\d[-_.]\d{4})(?:[T_ -]?\d\d[-_:.]?\d\d(?:[-_:.]?\d\d)?Z?)?"
    r"|(?:job|run|rep|repeat|try|attempt)[-_]?\d+|[oe]?\d{5,}(?:_\d+)?|(?=[a-f]*\d)[0-9a-f]{7,64}"
    r")(?![a-z0-9])",
    re.IGNORECASE,
)
_SIZE_WORD = re.compile(
    r"(?<![a-z])(?:seq|(?:seq)?len|length|ctx|context|tokens|[io]sl|size|dim|vocab)[-_=]$", re.IGNORECASE
)
_ENDINGS = re.compile(
    r"(?:\.(?:log|txt|out|err|json|jsonl|csv|tsv|md|rst|ya?ml|xml|js|sh|py|ipynb|bench|tmp|part|tar|tgz|zip|gz|\d{1,2}(?=$)))+$",
    re.IGNORECASE,
)
_DULL_WORDS = (
    "log logs out output outputs stdout stderr stdin err run runs result results slurm job jobs bench benchmark "
    "benchmarks console data tmp temp summary stats report readme nohup nvlog dllogger perf nightly latest raw "
    "archive artifacts home scratch work workspace var mnt copy train training trainer state all eval predict "
    "inference checkpoint cerebras sambanova trtexec"
)
_DULL = re.compile(rf"(?:(?:{'|'.join(_DULL_WORDS.split())})|[\W\d_])*", re.IGNORECASE)


def stem(name: str) -> str:
    """A file's name less its endings; `llama-3.1` keeps its number, and `run.json.1` does not."""
    bare = _ENDINGS.sub("", name)
    return name if re.fullmatch(r"(?:\.\d+)+", name[len(bare) :]) else bare


def values_in(parts: Sequence[str], is_commit: Callable[[str], bool]) -> dict[str, str]:
    """`parts` end with the file's name, and the nearest to it wins. `is_commit` says what git or the settings know."""
    found: dict[str, str] = {}
    for part in [*map(stem, parts[-1:]), *reversed(parts[:-1])]:
        hashes = [word for word in re.split(r"[_.-]", part) if HASH.fullmatch(word)]
        commit = part if is_commit(part) or _looks_like_commit(part) else next(filter(is_commit, hashes), None)
        found = ({"commit": commit} if commit else {}) | _described_by(part) | found
    return found


def benchmark_from(parts: Sequence[str], context: Sequence[str]) -> str | None:
    """The file's stem less dates, job numbers and hashes; else the nearest telling folder."""
    for part in reversed(parts):
        if (name := _telling(part)) and stem(part) not in context and part not in context:
            return name
    return None


@lru_cache(maxsize=4096)
def _telling(part: str) -> str | None:
    # A scheduler's job number follows the script's own ending, as in `bert.sh.o12345`.
    name = stem(re.sub(r"([-_. ])[-_. ]+", r"\1", _NOISE.sub(_if_a_size, stem(part))).strip("-_. "))
    device = device_name(name)
    only_context = _looks_like_commit(name) or precision_name(name) or _BATCH.fullmatch(name) or is_class(device)
    return None if _DULL.fullmatch(name) or only_context or find_device(name) == device else name


def _if_a_size(noise: re.Match[str]) -> str:
    """A long number is a job's, unless it is round or a word such as `seq` comes before it."""
    if not (number := re.fullmatch(r"([1-9]\d{4,6})(_\d{1,4})?(?:_\d{5,})?", noise[0])):
        return ""
    is_round = int(number[1]) % 1024 == 0 or int(number[1]) % 1000 == 0
    return number[1] + (number[2] or "") if is_round or _SIZE_WORD.search(noise.string, 0, noise.start()) else ""


def _is_likely_batch(size: int) -> bool:
    """For a bare `b` and a number: `b580` is an Intel card, and `b6298` a build of llama.cpp."""
    return size <= 128 or (size <= 512 and size % 8 == 0) or size % 256 == 0 or size % 500 == 0


def _looks_like_commit(part: str) -> bool:
    """All digits is more often a job or a date, and 32 hex digits a run's id."""
    return bool((HASH.fullmatch(part) and not part.isdigit() and len(part) != 32) or _VERSION.fullmatch(part))


@lru_cache(maxsize=4096)
def _described_by(part: str) -> dict[str, str]:
    found = {}
    whole = device_name(part)
    if is_class(whole) or whole == find_device(part):
        return {"hardware": whole}
    if device := find_device(_EASILY_MISTAKEN.sub("", part)):
        found["hardware"] = device
    words = [word for word in re.split(r"[\W_]+", part) if word == part or word.lower() not in ("half", "mixed")]
    if len(precisions := set(filter(None, map(precision_name, words)))) == 1:
        found["precision"] = precisions.pop()
    if (batch := _BATCH.search(part)) and (batch[1] or _is_likely_batch(int(batch[2]))):
        found["batch_size"] = batch[1] or batch[2]
    # Alone, `gpu3` is as likely a host or an index; beside a batch size it is a count.
    if (devices := _DEVICES.search(part)) and (devices[1] or batch):
        found["devices"] = devices[1] or devices[2]
    return found
