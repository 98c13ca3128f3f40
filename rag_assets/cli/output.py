"""Prints results. Users' text never reaches a terminal with its control characters."""

import json
import logging
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
ROWS_MEASURED = 1000


def safe(text: object) -> str:
    escaped = UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))
    encoding = sys.stdout.encoding or "utf-8"
    return escaped.encode(encoding, "backslashreplace").decode(encoding)


class SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return safe(super().format(record))


def warn(message: str) -> None:
    print(safe(message), file=sys.stderr)


def show(arguments: Namespace, result: T, as_lines: Callable[[T], Iterable[str]]) -> None:
    if arguments.json:
        print_json(result)
    else:
        for line in as_lines(result):
            print(safe(line))


def print_json(result: Any) -> None:
    """A list is printed an item at a time, so that one of any length needs no memory."""
    if not isinstance(result, list | Iterator):
        print(_as_json(result, indent=2))
        return
    opening = "[\n"
    for item in result:
        sys.stdout.write(opening + _as_json(item))
        opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], if_empty: str) -> Iterator[str]:
    cells = ([cell(value) for value in row] for row in rows)
    first = list(islice(cells, ROWS_MEASURED))
    if not first:
        yield if_empty
        return
    widths = [max(map(len, column)) for column in zip(header, *first, strict=True)]
    for row in chain([header], first, cells):
        yield "  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip()


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return "-" if value is None else safe(" ".join(str(value).split()))


def _as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, default=lambda model: model.model_dump(mode="json"))
