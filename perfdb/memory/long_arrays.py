"""Keeps millions of samples in a scratch file, so that a log of any length is read in bounded memory."""

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, overload

LONG = 2**19
"""From this many values on, an array is better on disk, and stored in pages."""
PAGE = 2**17


class LongArray(Sequence[Any]):
    """An `array` that is kept on disk and can only grow at its end. A slice of it is an ordinary array."""

    def __init__(self, typecode: str, start: Iterable[Sequence[Any]] = ()) -> None:
        import tempfile  # Every query loads this module, and few make such an array.

        self.typecode = typecode
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as the array)
        self._on_disk = 0
        self._tail: array[Any] = array(typecode)
        for values in start:
            self.extend(values)

    def append(self, value: float) -> None:
        """Add one value at the end."""
        self._tail.append(value)
        if len(self._tail) >= PAGE:
            self.extend(())

    def extend(self, values: Iterable[float]) -> None:
        """Add values at the end, and write them to disk once they fill a page."""
        self._tail.extend(values)
        if len(self._tail) >= PAGE:
            with open(self._file.fileno(), "ab", closefd=False) as stream:
                self._tail.tofile(stream)
            self._on_disk, self._tail = self._on_disk + len(self._tail), array(self.typecode)

    def __len__(self) -> int:
        return self._on_disk + len(self._tail)

    @overload
    def __getitem__(self, place: int) -> Any: ...
    @overload
    def __getitem__(self, place: slice) -> "array[Any]": ...
    def __getitem__(self, place: int | slice) -> Any:
        places = range(len(self))[place]
        if isinstance(places, int):
            return self._between(places, places + 1)[0]
        if places.step == 1:
            return self._between(places.start, max(places.start, places.stop))
        return array(self.typecode, map(self.__getitem__, places))

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(pages_of(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return LongArray, (self.typecode, list(pages_of(self)))

    def __del__(self) -> None:
        self._file.close()

    def _between(self, start: int, stop: int) -> "array[Any]":
        size, count = self._tail.itemsize, max(0, min(stop, self._on_disk) - start)
        found = array(self.typecode, os.pread(self._file.fileno(), count * size, start * size))
        return found + self._tail[max(0, start - self._on_disk) : max(0, stop - self._on_disk)]


def lengthened(values: Any) -> Any:
    """Move an array to disk if it has grown long. A short one is returned as it is."""
    return LongArray(values.typecode, [values]) if len(values) >= LONG and isinstance(values, array) else values


def pages_of(values: Sequence[Any], start: int = 0) -> Iterator[Sequence[Any]]:
    """The values from `start` on, in slices that are small enough to hold in memory."""
    return (values[place : place + PAGE] for place in range(start, len(values), PAGE))


def statistic(values: Sequence[float], start: int, name: str) -> float:
    """The exact `mean`, `min`, `max` or `median` of the values from `start` on, a page at a time."""
    import numpy as np

    pages = map(np.asarray, pages_of(values, start))
    with np.errstate(all="ignore"):
        if name == "mean":
            return float(sum(page.sum() for page in pages) / (len(values) - start))
        extremes = np.array([(page.min(), page.max()) for page in pages])
    low, high = float(extremes.min()), float(extremes.max())
    if name == "median" and not np.isnan(low):
        return _median(values, start, low, high)
    return high if name == "max" else low


def _median(values: Sequence[float], start: int, low: float, high: float) -> float:
    """Guess a range around the middle from a thinned copy, then count the values inside that range exactly."""
    import numpy as np

    count = len(values) - start
    middle_ranks = [(count - 1) // 2, count // 2]
    thinned = np.sort(np.concatenate([np.array(page[::101]) for page in pages_of(values, start)]))
    guesses = [(thinned[int(share * len(thinned))], thinned[int((1 - share) * len(thinned))]) for share in (0.49, 0.4)]
    for least, most in (*guesses, (low, high)):
        below, tallies = 0, []
        for page in map(np.asarray, pages_of(values, start)):
            below += int((page < least).sum())
            tallies.append(np.unique(page[(page >= least) & (page <= most)], return_counts=True))
        inside, counts = map(np.concatenate, zip(*tallies, strict=True))
        if below <= middle_ranks[0] and middle_ranks[1] < below + counts.sum():
            break
    order = np.argsort(inside)
    first, second = inside[order][np.searchsorted(below + counts[order].cumsum(), middle_ranks, "right")]
    return float(first if first == second else first / 2 + second / 2)
