"""What the user has said about setups: a name for their param, or that they are repeats after all.

Each choice is an `Alias` record, so it is timed, and travels with `merge`.
"""

from collections.abc import Iterable, Mapping

import orjson

from perfdb.records import Alias
from perfdb.writes.setups.labels import PATH
from perfdb.writes.setups.words import Words

_NAME, _REPEATS = "setup.name", "setup.repeats"


class Choices:
    """The latest choice on each subject. A key is PATH or the key of a setting."""

    def __init__(self, records: Iterable[Alias]) -> None:
        """`records` come oldest first."""
        latest = {(one.field, one.old): one.new for one in records if one.field in (_NAME, _REPEATS)}
        self._chosen = {(field, *orjson.loads(subject)): new for (field, subject), new in latest.items() if new}

    def param_name(self, benchmark: str, key: str) -> str:
        """The name of the param that holds the labels of this key."""
        return self._chosen.get((_NAME, benchmark, key), key or "setup")

    def without_repeats(self, benchmark: str, words: Mapping[str, Words]) -> Mapping[str, Words]:
        """A run's words, less the settings and the words of its path that the user has declared to mean nothing."""
        if not self._chosen:
            return words
        kept = {key: some for key, some in words.items() if (_REPEATS, benchmark, key) not in self._chosen}
        if PATH in kept:
            kept[PATH] = tuple(word for word in kept[PATH] if (_REPEATS, benchmark, PATH, word) not in self._chosen)
        return kept

    def undoing(self, benchmarks: Iterable[str], time: float) -> list[Alias]:
        """The records that take back every choice on these benchmarks."""
        names = set(benchmarks)
        return [_record(field, subject, "", time) for field, *subject in self._chosen if subject[0] in names]


def naming(benchmark: str, key: str, name: str, time: float) -> Alias:
    """The record that gives the param of this key another name."""
    return _record(_NAME, [benchmark, key], name, time)


def as_repeats(benchmark: str, key: str, words: Words, time: float) -> list[Alias]:
    """The records that make a setting, or these words of a path, mean nothing. A new word still makes a setup."""
    subjects = [[benchmark, key, word] for word in words] if key == PATH else [[benchmark, key]]
    return [_record(_REPEATS, subject, "repeats", time) for subject in subjects]


def _record(field: str, subject: list[str], new: str, time: float) -> Alias:
    return Alias(field, orjson.dumps(subject).decode(), new, time)
