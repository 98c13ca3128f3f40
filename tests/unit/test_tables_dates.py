from datetime import UTC, date, datetime

import pytest

from rag_assets.errors import InputError
from rag_assets.formats.tables.dates import EARLIEST, LATEST, parse_moment


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-14",
        " 14/03/2024",
        "3/14/24",
        "14-Mar-24",
        "March 14, 2024",
        "20240314",
        20240314,
        20240314.0,
        date(2024, 3, 14),
    ],
)
def test_a_day_starts_at_midnight_utc(value):
    assert parse_moment(value, None) == datetime(2024, 3, 14, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-14T15:30Z",
        "2024-03-14 16:30:00+01",
        "2024-03-14 15:30:00 UTC",
        "14.03.2024 16:30 +0100",
        "3/14/2024 3:30\u202fPM",
        datetime(2024, 3, 14, 15, 30),
    ],
)
def test_a_time_is_given_in_utc(value):
    assert parse_moment(value, None).isoformat() == "2024-03-14T15:30:00+00:00"


@pytest.mark.parametrize(
    "value",
    [
        None,
        " ",
        float("nan"),
        "NULL",
        "(null)",
        "\\N",
        "None",
        "NaT",
        "<NA>",
        "n/a",
        "-",
        "0000-00-00 00:00:00",
    ],
)
def test_a_blank_is_no_moment(value):
    assert parse_moment(value, None) is None


@pytest.mark.parametrize(
    "value", [45365, 2024, "1710430200", "17000101000", True, "soon", "#N/A", "2024-02-30"]
)
def test_what_is_no_date_is_refused(value):
    with pytest.raises(InputError, match="is not a date"):
        parse_moment(value, None)


@pytest.mark.parametrize("value", ["infinity", "+Infinity", "inf", "never", float("inf")])
def test_infinity_is_after_every_date(value):
    assert parse_moment(value, None) == LATEST


@pytest.mark.parametrize("value", ["-infinity", "-Inf", float("-inf")])
def test_minus_infinity_is_before_every_date(value):
    assert parse_moment(value, None) == EARLIEST


def test_an_ambiguous_day_needs_date_order():
    with pytest.raises(InputError, match="Set `date_order`"):
        parse_moment("01/02/2024", None)
    assert parse_moment("01/02/2024", "dmy") == datetime(2024, 2, 1, tzinfo=UTC)
