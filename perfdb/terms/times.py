"""Dates as people and tools write them, to and from Unix seconds. A time with no zone is read as UTC."""

import re
from datetime import UTC, datetime

_LAST_SECOND = 253402300799  # of the year 9999
_CLOCK = re.compile(r"[ ,T_-]*(?:at )?(?<!\d)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([AP]M)?", re.IGNORECASE)
_ZONE = re.compile(r"\s*(?:Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?)(?![\w:])")
_HOURS_EAST = {
    **{"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4},
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9},
}
"""The zones that `date` prints by name. CST, IST and BST each name several, and are left out."""
_NUMERIC_DAY = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)")
_DAY_SPELLINGS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")


def parse_time(written: object, *, day_first: bool | None = None) -> float:
    """Unix seconds for a date, or for epoch seconds or milliseconds. Raises ValueError with the reason.

    01/02/2024 is refused unless `day_first` settles it.
    """
    if isinstance(written, datetime):
        return (written if written.tzinfo else written.replace(tzinfo=UTC)).timestamp()
    text = str(written).strip()
    if re.fullmatch(r"\d{9,}(\.\d*)?", text) and not re.fullmatch(r"(19|20)\d{12}", text):
        seconds = float(text)
        while seconds > 1e11 and seconds < 1e20:
            seconds /= 1000
    else:
        try:
            seconds = parse_time(datetime.fromisoformat(re.sub(r"^(\d{8})(\d{6})$", r"\1T\2", text)))
        except (ValueError, OverflowError):
            seconds = _spelled_out(text, day_first)
    if not -1e10 < seconds <= _LAST_SECOND:
        raise ValueError(f"{text!r} is not a date; write it as 2026-03-01T10:00:00Z")
    return seconds


def _spelled_out(text: str, day_first: bool | None) -> float:
    day, seconds = text, 0.0
    if clock := _CLOCK.search(text):
        hour, rest = int(clock[1]), text[clock.end() :]
        if hour > 24 or int(clock[2]) > 59 or int(clock[3] or 0) > 60:
            raise ValueError(f"{text!r} has no such time of day; write it as 2026-03-01T10:00:00Z")
        if clock[5]:
            hour = hour % 12 + (12 if clock[5].upper() == "PM" else 0)
        seconds = hour * 3600 + int(clock[2]) * 60 + float(f"{clock[3] or 0}.{clock[4] or 0}")
        if zone := _ZONE.match(rest):
            offset = int(zone[2] or 0) * 3600 + int(zone[3] or 0) * 60
            seconds += offset if zone[1] == "-" else -offset
            rest = rest[zone.end() :]
        elif (name := rest.strip().partition(" ")[0]) in _HOURS_EAST:
            seconds, rest = seconds - 3600 * _HOURS_EAST[name], rest.replace(name, "", 1)
        day = f"{text[: clock.start()]} {rest}".strip()
    return _midnight(day, text, day_first) + seconds


def _midnight(day: str, whole: str, day_first: bool | None) -> float:
    if numeric := _NUMERIC_DAY.fullmatch(day):
        first, second, year = int(numeric[1]), int(numeric[3]), int(numeric[4])
        if first > 12 or second > 12:
            day_first = first > 12
        elif day_first is None and first != second and numeric[2] != ".":
            raise ValueError(f"{whole!r} could be day first or month first; write it as year-month-day")
        month, date = (first, second) if day_first is False else (second, first)
        day = f"{year + 2000 if year < 100 else year} {month} {date}"
    words = re.sub(r"^(?:mon|tue|wed|thu|fri|sat|sun)\w*|(?<=\d)(?:st|nd|rd|th)\b", "", day, flags=re.IGNORECASE)
    for spelling in _DAY_SPELLINGS:
        try:
            return parse_time(datetime.strptime(" ".join(re.split(r"[\s,./-]+", words)).strip(), spelling))
        except ValueError:
            continue
    raise ValueError(f"{whole!r} is not a date; write it as 2026-03-01T10:00:00Z")


def time_or_none(written: object, *, day_first: bool | None = None) -> float | None:
    """For a log's own stamp, where a damaged one should not cost the run."""
    try:
        return parse_time(written, day_first=day_first)
    except ValueError:
        return None


def iso_time(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def show_time(seconds: float | None) -> str:
    return "" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"


def show_age(seconds: float | None, now: float) -> str:
    if seconds is None:
        return ""
    for size, word in ((365 * 86400, "y"), (86400, "d"), (3600, "h"), (60, "min")):
        if now - seconds >= size:
            return f"{(now - seconds) // size:.0f} {word} ago"
    return "just now" if seconds < now + 60 else show_time(seconds)
