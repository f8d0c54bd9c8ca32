"""The last row of a CSV file that has no line end. Many editors leave none, so only the rows above can show a cut."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.text.numbers import number_or_none, resolution_of

_Rows = Iterable[tuple[int, dict[str, str]]]
_COMPARED = 200
_ADVICE = "If it is whole, end the line and ingest again."


def without_torn_row(rows: _Rows, document: Document) -> Iterator[tuple[int, dict[str, str]]]:
    """Leaves out a last row whose number has plainly lost digits, and warns of one whose last cell may be cut."""
    if not document.ends_mid_line:
        yield from rows
        return
    ((last_line, text),) = deque(document.raw_lines(), 1)
    above: deque[str] = deque(maxlen=_COMPARED)
    for line, cells in rows:
        cell = next(reversed(cells.values()))
        if line == last_line and above and not text.endswith('"') and _looks_cut(cell, above):
            doubt = f"the file ends with no line end, and its last cell ({cell or 'empty'}) looks cut off."
            if _is_far_below(cell, above):
                document.warn(f"{doubt} This line is left out. {_ADVICE}", line)
                return
            document.warn(f"{doubt} Kept it as it is; ingest the file again if it grows.", line)
        above.append(cell)
        yield line, cells


def _looks_cut(cell: str, above: Collection[str]) -> bool:
    """A number is shorter or coarser than all above it; a name is new, and only the start of one above."""
    if number_or_none(cell) is None:
        return cell not in above and any(other.startswith(cell) for other in above)
    numbers = [other for other in above if number_or_none(other) is not None]
    is_coarser = all(resolution_of(other) < resolution_of(cell.rstrip(".")) for other in numbers)
    return bool(numbers) and (is_coarser or len(cell) < min(map(len, numbers)))


def _is_far_below(cell: str, above: Collection[str]) -> bool:
    """Losing a digit before the point costs a factor of ten; a fifth leaves room for the values' own spread."""
    value, others = number_or_none(cell), [abs(one) for one in map(number_or_none, above) if one is not None]
    return value is not None and abs(value) < min(others) / 5
