"""The highest value of a query's `cursor` column, from which the next reading starts."""

from collections import Counter
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal

from rag_assets.digests import digest
from rag_assets.errors import InputError
from rag_assets.parsed import Json

# Times stay text in SQLite, and are compared as text there.
Value = datetime | date | Decimal | str
DEFAULT_OVERLAP = timedelta(minutes=1)
PRUNE_EVERY = 100_000
# No clock is this far ahead. A value that is would hide every later change, so the cursor does not move to it.
FAR_AHEAD = timedelta(days=1)


def lowest_to_read(cursor: Json, overlap: timedelta | float | None) -> Value | int:
    parsers = {"datetime": datetime.fromisoformat, "date": date.fromisoformat, "Decimal": Decimal, "str": str}
    lowest = _less(parsers[cursor["type"]](cursor["value"]), overlap)  # type: ignore[operator]
    return int(lowest) if isinstance(lowest, Decimal) and lowest == int(lowest) else lowest


class CursorTracker:
    """Follows rows as they are read. Its checksum covers those that the next reading will see again."""

    def __init__(self, column: str, overlap: timedelta | float | None, start: Json | None) -> None:
        self._column = column
        self._overlap = overlap
        self._start = start
        self._highest: Value | None = None
        self._hashes: Counter[Value] = Counter()
        self._hashes_without_value = 0
        self._prune_at = PRUNE_EVERY

    def add(self, cell: object, row_hash: int) -> None:
        if cell is None:
            self._hashes_without_value += row_hash
            return
        value = Decimal(str(cell)) if isinstance(cell, int | float) else cell
        if not isinstance(value, Value) or (
            self._highest is not None and type(value) is not type(self._highest)
        ):
            raise InputError(f"The `cursor` column {self._column!r} must hold times, or else numbers.")
        self._hashes[value] += row_hash
        if (self._highest is None or value > self._highest) and not _is_far_ahead(value):  # type: ignore[operator]
            self._highest = value
        if len(self._hashes) > self._prune_at:
            self._prune()
            self._prune_at = 2 * len(self._hashes) + PRUNE_EVERY

    def cursor(self) -> Json | None:
        if self._highest is None:
            return self._start
        return {"column": self._column, "type": _type_name(self._highest), "value": str(self._highest)}

    def checksum(self) -> str:
        self._prune()
        # Until there is a cursor, every reading takes every row.
        return digest(str(self._hashes.total() + (0 if self.cursor() else self._hashes_without_value)))

    def _prune(self) -> None:
        if self._highest is not None:
            lowest = _less(self._highest, self._overlap)
            self._hashes = Counter({value: n for value, n in self._hashes.items() if value >= lowest})  # type: ignore[operator]


def _less(value: Value, overlap: timedelta | float | None) -> Value:
    if isinstance(value, Decimal):
        if isinstance(overlap, timedelta):
            raise InputError("The `cursor` column holds numbers, so `cursor_overlap` must be a plain number.")
        return value - Decimal(str(overlap or 0))
    span = (
        DEFAULT_OVERLAP
        if overlap is None
        else overlap
        if isinstance(overlap, timedelta)
        else timedelta(0, overlap)
    )
    if isinstance(value, datetime):
        return value - span
    if isinstance(value, date):
        return (datetime.combine(value, datetime.min.time()) - span).date()
    if time := _time_in(value):
        return (time - span).isoformat(value[10:11] or "T")[: min(len(value), 19)]
    raise InputError("The `cursor` column holds text that is not a time like 2026-03-01 09:30:00.")


def _time_in(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text) if text[4:5] == "-" else None
    return None


def _is_far_ahead(value: Value) -> bool:
    time = _time_in(value) if isinstance(value, str) else value
    if isinstance(time, datetime):
        return time > datetime.now(time.tzinfo) + FAR_AHEAD
    return isinstance(time, date) and time > date.today() + FAR_AHEAD


def _type_name(value: Value) -> str:
    return next(kind.__name__ for kind in (datetime, date, Decimal, str) if isinstance(value, kind))
