"""Turns a batch of one column's cells into values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rag_assets.formats.tables.column_types import TIME_TYPES, WHOLE_KEY, Reading
from rag_assets.formats.tables.dates import parse_date
from rag_assets.formats.tables.numbers import parse_boolean, parse_number
from rag_assets.formats.tables.shapes import INTEGER, SAFE_LENGTH, SHAPES

TIME_SHAPES = {time_type: shape for shape, time_type in TIME_TYPES.items()}


def convert(column: "pd.Series[str]", reading: Reading) -> tuple[list[Any], dict[int, str]]:
    """The values, and by line the cells that do not fit the type. Those are kept as text."""
    filled = column != ""
    if reading.type == WHOLE_KEY:
        column = column.str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
    if not (parse := parser_for(reading)):
        return _texts(column.where(filled)), {}
    # pandas takes the usual spellings at once, which leaves few cells to parse one by one.
    plain, plain_values = _convert_plain(column, reading)
    values = np.full(len(column), None, dtype=object)
    values[plain] = plain_values

    rest = column[filled & ~plain]
    texts = _texts(rest)
    parsed = {text: parse(text) for text in set(texts)}
    values[filled & ~plain] = [text if parsed[text] is None else parsed[text] for text in texts]
    misfits = rest[rest.isin([text for text, value in parsed.items() if value is None])]
    return values.tolist(), dict(zip(misfits.index.tolist(), _texts(misfits), strict=True))


def _convert_plain(column: "pd.Series[str]", reading: Reading) -> tuple["pd.Series[bool]", Any]:
    """Which cells have the type's usual spelling, and their values."""
    if reading.type == "boolean":
        lower = column.str.lower()
        plain = lower.isin(["true", "false"])
        return plain, (lower[plain] == "true").to_numpy(object)
    if reading.type == "number":
        plain = column.str.fullmatch(rf"{INTEGER}(?:[{reading.mark}]\d+)?") & (
            column.str.len() <= SAFE_LENGTH
        )
        numbers = column[plain].str.replace(",", ".").astype("float64[pyarrow]").to_numpy("float64")
        whole = numbers == np.floor(numbers)
        return plain, np.where(whole, numbers.astype("int64").astype(object), numbers.astype(object))
    # A declared date is always parsed, to see that the day exists.
    plain = column.str.fullmatch(f"(?:{SHAPES['iso_day']}|{SHAPES[TIME_SHAPES[reading.type]]})") & (
        not reading.declared
    )
    return plain, column[plain].to_numpy(object)


def _texts(column: "pd.Series[str]") -> list[Any]:
    """With None, where pandas would give NaN."""
    texts: list[Any] = pa.array(column).to_numpy(zero_copy_only=False).tolist()
    return texts


def parser_for(reading: Reading) -> Callable[[str], Any] | None:
    if reading.type == "number":
        return partial(parse_number, mark=reading.mark, declared=reading.declared)
    if reading.type == "boolean":
        return partial(parse_boolean, declared=reading.declared)
    if reading.type not in TIME_SHAPES:
        return None
    separator, seconds = " " if " " in reading.type else "T", not reading.type.endswith("hh:mm")

    def parse(cell: str) -> str | None:
        if reading.local_dates or cell[4:5] == "-":
            return parse_date(cell, reading.date_order, separator, seconds)
        return None

    return parse
