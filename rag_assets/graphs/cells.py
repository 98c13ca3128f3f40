"""The typed cells of Neo4j and Neptune CSV."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from rag_assets.tables.numbers import parse_boolean
from rag_assets.tables.values import canonical

ARRAY_SEPARATOR = re.compile(r"(?<!\\);")
INTEGER_TYPES = ("byte", "short", "int", "integer", "long")
# JSON has no such types, so these stay as written.
TEXT_TYPES = ("string", "char", "point", "date", "time", "localtime", "datetime", "localdatetime", "duration")

# Raises ValueError for a cell that is not of its type.
Parser = Callable[[str], Any]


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
    return str if type_name in TEXT_TYPES else None


def split_array(cell: str) -> list[str]:
    items = (item.replace("\\;", ";").strip() for item in ARRAY_SEPARATOR.split(cell))
    return [item for item in items if item]


def _array(parse: Parser, cell: str) -> list[Any]:
    return [parse(item) for item in split_array(cell)]


def _integer(cell: str) -> int:
    # pandas writes 5.0 in a column of integers that has gaps. In 5.000, the point may mark thousands.
    return int(cell.removesuffix(".0"))


def _number(decimal_comma: bool, cell: str) -> Any:
    return canonical(float(cell.replace(",", ".") if decimal_comma else cell))


def _boolean(cell: str) -> bool:
    if (value := parse_boolean(cell, declared=True)) is None:
        raise ValueError(cell)
    return value
