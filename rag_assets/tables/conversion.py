"""Turns a batch of one column's cells into values."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rag_assets.tables.column_types import TIME_TYPES, Reading
from rag_assets.tables.dates import parse_date
from rag_assets.tables.numbers import parse_boolean, parse_number
from rag_assets.tables.shapes import INTEGER, SAFE_LENGTH, SHAPES

TIME_SHAPES = {time_type: shape for shape, time_type in TIME_TYPES.items()}


def convert(cells: Sequence[str], reading: Reading) -> tuple[list[Any], list[int]]:
    """The values, and the positions of the cells that do not fit the type. Those are kept as text."""
    if not (parse := parser_for(reading)):
        return [cell.strip() or None for cell in cells], []
    column = pd.Series(cells, dtype="str").str.strip()
    values = np.full(len(column), None, dtype=object)
    pending = column != ""
    # pandas takes the usual spellings at once, which leaves few cells to parse one by one.
    if reading.type == "number":
        plain = column.str.fullmatch(rf"{INTEGER}(?:[{reading.mark}]\d+)?") & (
            column.str.len() <= SAFE_LENGTH
        )
        numbers = column[plain].str.replace(",", ".").astype("float64[pyarrow]").to_numpy("float64")
        values[plain] = [int(number) if number.is_integer() else number for number in numbers.tolist()]
        pending &= ~plain
    elif reading.type in TIME_SHAPES and not reading.declared:
        plain = column.str.fullmatch(f"(?:{SHAPES['iso_day']}|{SHAPES[TIME_SHAPES[reading.type]]})")
        values[plain] = column[plain].to_numpy(object)
        pending &= ~plain

    rest = column[pending]
    texts = rest.tolist()
    parsed = {text: parse(text) for text in set(texts)}
    values[pending] = [text if parsed[text] is None else parsed[text] for text in texts]
    misfits = [index for index, text in zip(rest.index.tolist(), texts, strict=True) if parsed[text] is None]
    return values.tolist(), misfits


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
