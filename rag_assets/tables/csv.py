"""CSV, TSV and other delimited text."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rag_assets.config.settings import Limits, TableSource
from rag_assets.readings import BadRow, Json, Row
from rag_assets.tables.columns import has_key
from rag_assets.tables.delimited import choose_delimiter, split_rows
from rag_assets.tables.grid import Grid, read_grid


def read(
    path: Path, name: str, source: TableSource, limits: Limits, remembered: Json
) -> Iterator[Row | BadRow]:
    delimiter = source.delimiter or choose_delimiter(
        path, name, source.encoding, partial(has_key, source=source)
    )
    grid = Grid(
        split_rows(path, source.encoding, delimiter),
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        usual_mark="," if delimiter == ";" else ".",
        advice=f", or set `delimiter` if cells are not separated by {delimiter!r}",
    )
    return read_grid(grid, source, remembered)
