"""Times as users give them."""

from datetime import UTC, date, datetime

from rag_assets.errors import UsageError

Time = datetime | date | str


def parse_time(given: Time) -> datetime:
    """A bare date is midnight UTC, and a time with no offset is UTC."""
    try:
        time = datetime.fromisoformat(str(given).strip().upper())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{given!r} is not a time. Write it like 2026-03-01 or 2026-03-01T09:30:00+01:00."
        ) from None
