"""What makes a file the same file, and a run the same run, in any database.

A run's id comes from the bytes of its source up to its last line. So it holds when the file grows, and it does not
depend on what a parser makes of those bytes.
"""

import hashlib
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from perfdb.records import Chunk, Run

Blocks = Callable[[], Iterable[bytes]]
_EVERY_LINE = 256


def digest_of(blocks: Iterable[bytes], size: int | None = None) -> str:
    """Of the first `size` bytes, or of all."""
    hasher, left = hashlib.sha256(), size
    for block in blocks:
        hasher.update(block[:left])
        if left is not None and (left := left - len(block)) <= 0:
            break
    return hasher.hexdigest()[:32]


def fingerprint_of(start: bytes) -> bytes:
    """Two bytes for each of the first whole lines, so that a shorter copy's fingerprint is a start of this one."""
    marks, checksum = bytearray(), 0
    for line in start.split(b"\n", _EVERY_LINE)[:-1]:
        checksum = zlib.crc32(line, checksum + 1)
        marks += (checksum & 0xFFFF).to_bytes(2)
    return bytes(marks)


def compressed(blocks: Iterable[bytes], size: int) -> Iterator[Chunk]:
    import zstandard

    compressor, line = zstandard.ZstdCompressor(level=3 if size < 2**20 else 1), 1
    for block in blocks:
        yield Chunk(line, compressor.compress(block))
        line += block.count(b"\n")


def decompressed(chunks: Iterable[Chunk]) -> Iterator[bytes]:
    import zstandard

    return (zstandard.decompress(chunk.data) for chunk in chunks)


def derived_id(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]


@dataclass(slots=True)
class RunIds:
    """Gives ids to the runs of one file, batch by batch."""

    blocks: Blocks
    _seen: Counter[int | None] = field(default_factory=Counter)
    _prefixes: "_Prefixes | None" = None

    def assign(self, runs: Sequence[Run]) -> list[Run]:
        """A run that came with an id keeps it, as its key too: both mean that the id does not depend on this file."""
        ends = [_last_line(run) for run in runs]
        wanted = {end for run, end in zip(runs, ends, strict=True) if not (run.id or run.key)}
        digests = {end: self._through(end) for end in sorted(wanted, key=lambda end: end or float("inf"))}
        found = []
        for run, end in zip(runs, ends, strict=True):
            if run.id or run.key:
                found.append(replace(run, id=run.id or derived_id(run.key), key=run.id or run.key))
            else:
                self._seen[end] += 1
                found.append(replace(run, id=derived_id(digests[end], self._seen[end])))
        return found

    def _through(self, line: int | None) -> str:
        target = line or 2**62
        if self._prefixes is None or self._prefixes.line > target:
            self._prefixes = _Prefixes(iter(self.blocks()))
        return self._prefixes.through(target)


class _Prefixes:
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.line = 0
        self._blocks, self._block, self._offset, self._newlines = blocks, b"", 0, 0
        self._hasher, self._ends_line = hashlib.sha256(), True

    def through(self, line: int) -> str:
        while self.line + self._newlines < line:
            self._take(len(self._block), self._newlines)
            self._block, self._offset = next(self._blocks, b""), 0
            self._newlines = self._block.count(b"\n")
            if not self._block:
                # The last line's end may not have been written yet.
                hasher = self._hasher.copy()
                hasher.update(b"" if self._ends_line else b"\n")
                return hasher.hexdigest()
        end, lines = self._offset, line - self.line
        if lines == self._newlines > 0:
            end = self._block.rindex(b"\n") + 1
        else:
            for _ in range(lines):
                end = self._block.index(b"\n", end) + 1
        self._take(end, lines)
        return self._hasher.hexdigest()

    def _take(self, end: int, lines: int) -> None:
        if end > self._offset:
            self._hasher.update(memoryview(self._block)[self._offset : end])
            self._ends_line = self._block[end - 1] == 10
        self._offset, self.line, self._newlines = end, self.line + lines, self._newlines - lines


def _last_line(run: Run) -> int | None:
    """None stands for the whole file."""
    if run.exported_from:
        return run.line
    last = run.failure_line or 0
    for result in run.results:
        last = max(last, result.line or 0, result.sample_lines[-1] if result.sample_lines else 0)
    return max(last, run.line or 0) if last else None
