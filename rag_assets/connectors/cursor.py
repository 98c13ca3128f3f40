"""The value of a query's `cursor` column from which the next reading starts.

It never passes a time that the next change could still be stamped before, since that change would be missed.
"""

import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from rag_assets.errors import InputError
from rag_assets.parsed import Json

# Times stay text in SQLite, and are compared as text there.
Value = datetime | date | Decimal | str
Overlap = timedelta | float | None
DEFAULT_OVERLAP = timedelta(minutes=1)
PRUNE_EVERY = 100_000
# A time with no zone may have been read from any clock on Earth, and none is further behind UTC than this.
SLOWEST_CLOCK = timedelta(hours=12)
# A number may be a time since 1970 in any of these parts of a second. Far from now, it is taken for a counter.
UNIX_TIME_UNITS = (1, 10**3, 10**6, 10**9)
UNIX_TIME_REACH = timedelta(days=366).total_seconds()
# Programs write the year 1 for "never", and nothing can be subtracted from it.
FIRST_YEAR = 1000
NO_TIME = (None, "", "infinity", "-infinity")
PARSERS = {"datetime": datetime.fromisoformat, "date": date.fromisoformat, "Decimal": Decimal, "str": str}


def is_safe_start(cursor: Json | None) -> bool:
    value = _comparable(_stored_value(cursor)) if cursor else None
    return value is not None and not _is_ahead(value)


def lowest_to_read(cursor: Json, overlap: Overlap) -> Value | int:
    lowest = _less(_stored_value(cursor), overlap)
    return int(lowest) if isinstance(lowest, Decimal) and lowest == int(lowest) else lowest


class CursorTracker:
    """Follows rows as they are read. If no row changes, the next reading's `read_sum` is this one's `next_sum`."""

    def __init__(self, column: str, overlap: Overlap, start: Json | None) -> None:
        self._column = column
        self._overlap = overlap
        self._start = start
        self._lowest = _less(_stored_value(start), overlap) if start else None
        self._highest: Value | None = None
        self._hashes: Counter[Value] = Counter()
        # Of rows with no value, or one such as NaN, which every reading takes.
        self._odd_hashes = 0
        self._saw_other_type = False
        self._prune_at = PRUNE_EVERY
        self.read_sum = 0

    def add(self, cell: object, row_hash: int) -> None:
        value = _comparable(cell)
        if value is not None and _is_below(value, self._lowest):
            return
        self.read_sum += row_hash
        if value is None:
            self._odd_hashes += row_hash
            self._saw_other_type |= cell not in NO_TIME and not isinstance(cell, float | Decimal | date)
        else:
            self._hashes[value] += row_hash
            if self._is_new_highest(value) and not _is_ahead(value):
                self._highest = value
            if len(self._hashes) > self._prune_at:
                self._prune()
                self._prune_at = 2 * len(self._hashes) + PRUNE_EVERY

    def cursor(self) -> Json | None:
        if self._highest is not None:
            return {"column": self._column, "type": _type_name(self._highest), "value": str(self._highest)}
        if self._saw_other_type and not (self._start or self._hashes):
            raise InputError(
                f"The `cursor` column {self._column!r} must hold numbers, or times like 2026-03-01 09:30:00."
            )
        return self._start

    def next_sum(self) -> int:
        self._prune()
        return self._hashes.total() + self._odd_hashes

    def _is_new_highest(self, value: Value) -> bool:
        if type(value) is type(self._highest):
            return _is_below(self._highest, value)
        # SQLite lets a column mix them, and puts all text above all numbers. So a number misses neither.
        return self._highest is None or isinstance(value, Decimal)

    def _prune(self) -> None:
        if self._highest is not None:
            lowest = _less(self._highest, self._overlap)
            self._hashes = Counter(
                {v: total for v, total in self._hashes.items() if not _is_below(v, lowest)}
            )


def _stored_value(cursor: Json) -> Value:
    value: Value = PARSERS[cursor["type"]](cursor["value"])  # type: ignore[operator]
    return value


def _comparable(cell: object) -> Value | None:
    """None for what no reading can start from."""
    if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
        return number if (number := Decimal(str(cell))).is_finite() else None
    if isinstance(cell, date):
        return cell if cell.year >= FIRST_YEAR else None
    with suppress(ValueError):
        if isinstance(cell, str) and cell[4:5] == "-" and _wall_clock(cell).year >= FIRST_YEAR:
            return cell
    return None


def _is_below(value: Value | None, limit: Value | None) -> bool:
    with suppress(TypeError):  # they are of different kinds
        return value < limit  # type: ignore[operator]
    return False


def _less(value: Value, overlap: Overlap) -> Value:
    if isinstance(value, Decimal):
        if isinstance(overlap, timedelta):
            raise InputError("The `cursor` column holds numbers, so `cursor_overlap` must be a plain number.")
        return value - Decimal(str(overlap or 0))
    span = timedelta(seconds=overlap) if isinstance(overlap, int | float) else overlap
    span = DEFAULT_OVERLAP if span is None else span
    if isinstance(value, datetime):
        return value - span
    day = (_wall_clock(value) - span).date()
    # Only the day sorts alike in every spelling of a time: with a T or a space, or with no time at all.
    return day.isoformat() if isinstance(value, str) else day


def _wall_clock(value: date | str) -> datetime:
    """Text is compared as it is written, whatever zone it names."""
    return datetime.fromisoformat(str(value)).replace(tzinfo=None)


def _is_ahead(value: Value) -> bool:
    if isinstance(value, Decimal):
        now = time.time()
        return any(0 < float(value) / unit - now < UNIX_TIME_REACH for unit in UNIX_TIME_UNITS)
    if isinstance(value, datetime) and value.tzinfo:
        return value > datetime.now(UTC)
    return _wall_clock(value).replace(tzinfo=UTC) > datetime.now(UTC) - SLOWEST_CLOCK


def _type_name(value: Value) -> str:
    return next(kind.__name__ for kind in (datetime, date, Decimal, str) if isinstance(value, kind))
