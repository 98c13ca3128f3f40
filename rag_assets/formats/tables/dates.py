"""Dates as spreadsheets save them, turned into ISO 8601."""

import re
from datetime import date, time

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: n for n, name in enumerate(MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
MONTH = f"(?i:{'|'.join(MONTHS)})"
YEAR = r"(?:\d{4}|\d\d)"
TIME = r"(?:(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?([AaPp][Mm])?(Z|[-+]\d\d(?::?\d\d)?)?)?"
YEAR_FIRST = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
YEAR_LAST = rf"(\d\d?)[-/.](\d\d?)[-/.]({YEAR})"
DAY_THEN_NAME = rf"(\d\d?)[- ]({MONTH})\.?[- ]({YEAR})"
NAME_THEN_DAY = rf"({MONTH})\.? (\d\d?),? (\d{{4}})"
LAYOUTS = [
    (re.compile(layout + TIME, re.ASCII), order)
    for layout, order in [
        (YEAR_FIRST, "ymd"),
        (YEAR_LAST, None),
        (DAY_THEN_NAME, "dmy"),
        (NAME_THEN_DAY, "mdy"),
    ]
]
# Spreadsheets read a two-digit year from 30 as 19xx.
CENTURY_PIVOT = 30


def parse_date(cell: str, order: str | None, separator: str = "T", seconds: bool = True) -> str | None:
    """None if the cell is no date, or could be two. `seconds` says whether ":00" is written."""
    for layout, fixed_order in LAYOUTS:
        if match := layout.fullmatch(cell):
            parts = match.groups("")
            try:
                day = _day(parts[:3], fixed_order or order or _evident_order(*parts[:2]))
                return day + (separator + _time(seconds, *parts[3:]) if parts[3] else "")
            except ValueError:
                return None
    return None


def _evident_order(first: str, second: str) -> str:
    if int(first) > 12 or int(first) == int(second):
        return "dmy"
    if int(second) > 12:
        return "mdy"
    raise ValueError("the day and the month could be either way round")


def _day(parts: tuple[str, ...], order: str) -> str:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    century = 0 if len(year) == 4 else 2000 if int(year) < CENTURY_PIVOT else 1900
    return date(century + int(year), MONTHS.get(month.lower()) or int(month), int(day)).isoformat()


def _time(seconds: bool, hour: str, minute: str, second: str, fraction: str, half: str, zone: str) -> str:
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    clock = time(hours, int(minute), int(second or 0))
    return clock.isoformat("seconds" if seconds or clock.second or fraction else "minutes") + fraction + zone
