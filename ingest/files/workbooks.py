"""An Excel workbook as the CSV that its sheets would be saved as, so that every format for CSV reads it too."""

import csv
import io
import warnings
import zipfile
from typing import IO, Any

from perfdb.errors import ReadError
from perfdb.ingest.files import limits

SUFFIXES = (".xlsx", ".xlsm")


def as_csv(stream: IO[bytes]) -> bytes:
    """The values of the visible sheets. Where there are several, each has its name above it."""
    from openpyxl import load_workbook

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    try:
        if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > limits.WORKBOOK_BYTES:
            raise ReadError(f"it unpacks to more than the limit of {limits.WORKBOOK_BYTES >> 20} MiB for a workbook.")
        with warnings.catch_warnings(action="ignore"):  # It warns of styles and extensions, which hold no values.
            workbook = load_workbook(stream, read_only=True, data_only=True)
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                writer.writerows([[], [f"# {sheet.title}"]] if len(sheets) > 1 else [])
                sheet.reset_dimensions()  # Some writers state them wrongly.
                rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
                width = max((place for row in rows for place, cell in enumerate(row, 1) if cell), default=0)
                writer.writerows([*row, *[""] * width][:width] for row in rows)
    except ReadError:
        raise
    except Exception as error:  # The library lets the errors of zip, of XML and of its own models through.
        raise ReadError(f"it is not a workbook that can be read ({str(error)[:100]}). Save it again.") from None
    return text.getvalue().encode()


def _shown(cell: Any) -> str:
    """A cell that shows 75% holds 0.75."""
    if type(cell.value) in (int, float) and (cell.number_format or "").endswith("%"):
        return f"{cell.value * 100:.12g}%"
    return "" if cell.value is None else " ".join(str(cell.value).split())
