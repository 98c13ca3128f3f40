"""Rows from files and queries. A reader, and the libraries it needs, are imported on first use."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from rag_assets.errors import InputError
from rag_assets.formats.tables.limits import check_size

if TYPE_CHECKING:
    from rag_assets.config.settings import Limits
    from rag_assets.config.sources import TableSource
    from rag_assets.parsed import BadRow, Row

# Each recipe is a module here with a `read` function, and a number that rises when it reads differently.
RECIPES = {
    ".csv": "csv/1",
    ".tsv": "csv/1",
    ".tab": "csv/1",
    ".txt": "csv/1",
    ".xlsx": "xlsx/1",
    ".xlsm": "xlsx/1",
    ".parquet": "parquet/1",
    ".jsonl": "jsonl/1",
    ".ndjson": "jsonl/1",
    ".xls": "unsupported/1",
    ".xlsb": "unsupported/1",
    ".ods": "unsupported/1",
}


def reader_for(name: str) -> str | None:
    return RECIPES.get(PurePath(name).suffix.lower())


def read_table(
    path: Path, name: str, source: TableSource, limits: Limits, remembered: dict[str, Any]
) -> Iterator[Row | BadRow]:
    """Every row of a file. `remembered` gains the columns' spellings and types, for the next reading."""
    recipe = reader_for(name) or "unsupported"
    check_size(path, limits, "max_table_mb")
    if not path.stat().st_size:
        raise InputError("The file is empty. Export the table again.")
    reader = import_module(f"{__name__}.{recipe.partition('/')[0]}")
    yield from reader.read(path, name, source, limits, remembered)


def read_query(source: TableSource, remembered: dict[str, Any]) -> Iterator[Row | BadRow]:
    from rag_assets.formats.tables import query

    return query.read(source, remembered)


def run_query(url: str, query: str) -> list[dict[str, Any]]:
    """The whole of a small result, as JSON-safe values."""
    from rag_assets.formats.tables.query import fetch_all

    return fetch_all(url, query)
