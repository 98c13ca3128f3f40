"""JSON Lines: one object a row."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from rag_assets.config.settings import Limits, TableSource
from rag_assets.errors import InputError
from rag_assets.readings import BadRow, Json, Row
from rag_assets.tables.columns import has_key, missing_key
from rag_assets.tables.json_text import read_objects
from rag_assets.tables.text import read_lines
from rag_assets.tables.typed import RowMaker
from rag_assets.tables.values import as_text, canonical


def read(
    path: Path, name: str, source: TableSource, limits: Limits, remembered: Json
) -> Iterator[Row | BadRow]:
    @lru_cache(maxsize=1024)
    def maker_for(headings: tuple[str, ...]) -> RowMaker | str:
        if not has_key(headings, source):
            return str(missing_key(headings, source))
        return RowMaker(headings, source, remembered)

    _check_some_row_has_key(path, source, limits)
    lines, consumed = read_lines(path, source.encoding), 0
    for number, found in read_objects(path, source.encoding, limits):
        if isinstance(found, str):
            text, consumed = next(islice(lines, number - consumed - 1, None)), number
            yield BadRow(number, _salvage_key(text, source), found)
        elif isinstance(make_row := maker_for(tuple(found)), str):
            yield BadRow(number, None, make_row)
        else:
            yield make_row(number, found.values())


def _check_some_row_has_key(path: Path, source: TableSource, limits: Limits) -> None:
    first = None
    for _, found in read_objects(path, source.encoding, limits):
        if isinstance(found, dict):
            if has_key(found, source):
                return
            first = first or found
    if first is None:
        raise InputError(
            "No line of the file is a JSON object. Write one object a line, with no enclosing list."
        )
    raise missing_key(list(first), source)


def _salvage_key(line: str, source: TableSource) -> tuple[str, ...] | None:
    """A line that is cut short or mistyped often still shows its key."""
    key = []
    for name in source.key:
        pattern = rf'"{re.escape(name)}"\s*:\s*("(?:[^"\\]|\\.)*"|[-\d.]+(?=\s*[,}}]))'
        if match := re.search(pattern, line, re.IGNORECASE):
            with suppress(ValueError):
                key.append(as_text(canonical(json.loads(match[1]))).strip())
    return tuple(key) if len(key) == len(source.key) and all(key) else None
