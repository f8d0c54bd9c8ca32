"""Bytes to text, whatever wrote them."""

import codecs
from collections.abc import Iterable, Iterator

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_BINARY_STARTS = (b"\x7fELF", b"\x89PNG", b"\xff\xd8\xff", b"%PDF", b"GGUF", b"\x93NUMPY", b"SQLite format", b"\x89HDF")
_CONTROL_BYTES = bytes(set(range(1, 32)) - set(b"\a\b\t\n\f\r\x1b"))


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are most often Windows-1252, such as the µ of µs."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("perfdb-windows", _as_windows_text)


def encoding_of(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:512:2], head[1:512:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros and zeros.count(0) > 0.7 * len(zeros) and letters.count(0) < 0.1 * len(letters):
            return encoding
    return "utf-8"


def is_binary(head: bytes) -> bool:
    """A few stray bytes, or the run of NULs that a crash leaves on a network disk, do not make a log binary."""
    if head.startswith(_BINARY_STARTS):
        return True
    if encoding_of(head) != "utf-8":
        head = decode(head).encode()
    rest = head.replace(b"\0", b"")
    controls = len(rest) - len(rest.translate(None, _CONTROL_BYTES))
    return controls > max(8, 0.05 * len(rest))


def decode(data: bytes, encoding: str | None = None) -> str:
    return "".join(decode_blocks([data], encoding or encoding_of(data)))


def decode_blocks(blocks: Iterable[bytes], encoding: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)("perfdb-windows" if encoding == "utf-8" else "replace")
    for block in blocks:
        yield decoder.decode(block).replace("\ufeff", "")
    yield decoder.decode(b"", final=True)
