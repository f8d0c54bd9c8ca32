"""Finds the benchmark of a run that crashed before its log could name it, from the paths of the runs that did."""

import re
from collections.abc import Collection, Iterable, Mapping

from perfdb.writes.setups.words import Words


class Siblings:
    """The paths, as words, of the runs that state their benchmark."""

    def __init__(self, paths: Mapping[str, Collection[Words]]) -> None:
        self._always = {name: set.intersection(*map(set, some)) for name, some in paths.items()}
        self._ever = {word for some in paths.values() for path in some for word in path}

    def benchmark_of(self, path: Words) -> str | None:
        """The one benchmark that the path fits best, if any: by the words that all its paths have, or by its name."""
        scores = {name: score for name in self._always if (score := self._fit(name, path)) is not None}
        best = [name for name, score in scores.items() if score == max(scores.values())]
        return best[0] if len(best) == 1 else None

    def _fit(self, name: str, path: Words) -> int | None:
        always, named = self._always[name], _pieces([name.rpartition("/")[2]])
        # A word that no sibling has may name another model, unless the path also names this one.
        names_it = named <= _pieces(path)
        is_familiar = set(path) <= self._ever or bool(named & _pieces(always))
        if names_it or (always <= set(path) and is_familiar):
            return len(_pieces(always & set(path)) | (named if names_it else set()))
        return None


def _pieces(words: Iterable[str]) -> set[str]:
    return {piece for word in words for piece in re.findall(r"[^\W_]+", word.lower())}
