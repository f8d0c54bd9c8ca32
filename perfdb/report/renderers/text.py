"""A sheet for the terminal. Rich's tables would cost a comparison a third of its time, so these are padded here."""

from perfdb.report.sheet import Sheet, Table, Toned, Verbatim, filled_columns, toned
from perfdb.safety.text import plain, shorten

# Orange for worse and blue for better, which colour-blind readers can tell apart.
_CODES = {"bad": "1;38;5;208", "good": "38;5;39", "doubt": "38;5;178", "dim": "2", "strong": "1"}
_GAP = "  "
_NARROWEST = 14


def render_text(sheet: Sheet, *, width: int | None = None, colour: bool = False) -> str:
    """With no width, as for a pipe, nothing is dropped or shortened."""
    lines = []
    for block in sheet:
        if isinstance(block, Table):
            lines += _table_lines(block, width, colour)
        elif isinstance(block, Verbatim):
            lines += map(plain, block.lines)
        else:
            lines.append(_painted(plain(toned(block).text), toned(block).tone, colour))
    return "".join(f"{line}\n" for line in lines)


def least_width(table: Table) -> int:
    """With every column dropped that may be, and no cell shortened."""
    kept = [i for i in filled_columns(table) if not table.columns[i].drop]
    widths = [max(len(table.columns[i].title), *(_cells(toned(row[i]).text) for row in table.rows)) for i in kept]
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _table_lines(table: Table, width: int | None, colour: bool) -> list[str]:
    if not table.rows:
        return []
    header = [Toned(column.title, "dim") for column in table.columns]
    rows = [[Toned(plain(text), tone) for text, tone in map(toned, row)] for row in (header, *table.rows)]
    widths = {i: max(_cells(row[i].text) for row in rows) for i in filled_columns(table)}
    if width:
        _fit(table, widths, width)
    lines = []
    for row in rows:
        parts = []
        for i, room in widths.items():
            text = row[i].text if _cells(row[i].text) <= room else shorten(row[i].text, room)
            padding, text = " " * (room - _cells(text)), _painted(text, row[i].tone, colour)
            parts.append(padding + text if table.columns[i].numeric else text + padding)
        lines.append(_GAP.join(parts).rstrip())
    return lines


def _fit(table: Table, widths: dict[int, int], width: int) -> None:
    def excess() -> int:
        return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - width

    for i in sorted(widths, key=lambda i: -table.columns[i].drop):
        if excess() > 0 and table.columns[i].drop:
            del widths[i]
    while excess() > 0 and (wide := [i for i in widths if table.columns[i].shrinks and widths[i] > _NARROWEST]):
        widths[max(wide, key=widths.__getitem__)] -= 1


def _cells(text: str) -> int:
    if text.isascii() or (max(text) < "\u2e80" and not any("\u0300" <= letter <= "\u036f" for letter in text)):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _painted(text: str, tone: str, colour: bool) -> str:
    return f"\x1b[{_CODES[tone]}m{text}\x1b[0m" if colour and tone and text else text
