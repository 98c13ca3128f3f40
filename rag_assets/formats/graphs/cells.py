"""The typed cells of Neo4j and Neptune CSV."""

import re
from collections.abc import Callable
from functools import partial

from rag_assets.formats.tables.dates import parse_date
from rag_assets.formats.tables.numbers import parse_boolean
from rag_assets.formats.tables.values import canonical

ARRAY_SEPARATOR = re.compile(r"(?<!\\);")
INTEGER_TYPES = ("byte", "short", "int", "integer", "long")
DATE_TYPES = ("date", "datetime", "localdatetime")
# JSON has no such types, so these stay as written.
TEXT_TYPES = ("string", "char", "point", "time", "localtime", "duration")
# The forms of ISO 8601, such as 2024-03-14, 2024-W11-4 and 20240314, and Neo4j's {year: 2024}.
ISO_DATE_START = re.compile(r"[-+]?\d{4}(?:[-W]|$|\d{3,4}(?:T|$))|\{")

# Raises ValueError for a cell that is not of its type.
Parser = Callable[[str], object]


def parser_for(type_name: str, decimal_comma: bool) -> Parser | None:
    if type_name.endswith("[]"):
        parse = parser_for(type_name.removesuffix("[]"), decimal_comma)
        return parse and partial(_array, parse)
    if type_name in INTEGER_TYPES:
        return _integer
    if type_name in ("float", "double"):
        return partial(_number, decimal_comma)
    if type_name in ("bool", "boolean"):
        return _boolean
    if type_name in DATE_TYPES:
        return _date
    return str if type_name in TEXT_TYPES else None


def split_array(cell: str) -> list[str]:
    items = (item.replace("\\;", ";").strip() for item in ARRAY_SEPARATOR.split(cell))
    return [item for item in items if item]


def _array(parse: Parser, cell: str) -> list[object]:
    return [parse(item) for item in split_array(cell)]


def _integer(cell: str) -> int:
    # pandas writes 5.0 in a column of integers that has gaps. In 5.000, the point may mark thousands.
    return int(cell.removesuffix(".0"))


def _number(decimal_comma: bool, cell: str) -> object:
    return canonical(float(cell.replace(",", ".") if decimal_comma else cell))


def _date(cell: str) -> str:
    if not (date := cell if ISO_DATE_START.match(cell) else parse_date(cell, None)):
        raise ValueError(cell)
    return date


def _boolean(cell: str) -> bool:
    if (value := parse_boolean(cell, declared=True)) is None:
        raise ValueError(cell)
    return value
