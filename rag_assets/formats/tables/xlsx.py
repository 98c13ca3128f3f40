"""Excel workbooks. Cells are spelled as text, so that a sheet and its CSV give the same fields."""

import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.styles.numbers import is_datetime

from rag_assets.config.settings import Limits
from rag_assets.config.sources import TableSource
from rag_assets.errors import InputError
from rag_assets.formats.tables.columns import fold, missing_key
from rag_assets.formats.tables.delimited import HEAD_ROWS, Line
from rag_assets.formats.tables.grid import Grid, find_header, likely_header, read_grid
from rag_assets.formats.tables.limits import check_unpacked_size
from rag_assets.formats.tables.values import as_text, canonical
from rag_assets.parsed import BadRow, Json, Row

# Both an encrypted workbook and an old .xls are OLE containers.
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
CELL_TYPES = {int: "number", float: "number", bool: "boolean", datetime: "date", date: "date"}
ZERO_PADDED = re.compile("00+")

Cells = dict[int, Any]


def read(
    path: Path, name: str, source: TableSource, limits: Limits, remembered: Json
) -> Iterator[Row | BadRow]:
    # Which columns are in use, and their types, are known only at the sheet's end, so it is spooled.
    with path.open("rb") as file, TemporaryFile("w+", encoding="utf-8") as spool:
        if file.read(len(OLE_SIGNATURE)) == OLE_SIGNATURE:
            raise InputError(
                "The workbook is encrypted, or is an old .xls. Save it as .xlsx with no password."
            )
        try:
            with ZipFile(file) as archive:
                check_unpacked_size(sum(member.file_size for member in archive.infolist()), limits)
            # openpyxl warns of the styles and extensions that it would drop on saving.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
                sheet, header = _choose_sheet(workbook, source)
                grid = _spool(sheet, header, source, spool)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl lets through whatever the ZIP and XML parsers raise
            if isinstance(error, OSError) and error.errno:
                raise
            raise InputError(
                "The file is damaged, or is not an Excel workbook. Save it again as .xlsx."
            ) from None
        yield from read_grid(grid, source, remembered)


def _choose_sheet(workbook: Workbook, source: TableSource) -> tuple[Any, Line]:
    """The sheet named in the settings, else the only one that has the key."""
    sheets = workbook.worksheets
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    if source.sheet:
        sheets = [sheet for sheet in sheets if fold(sheet.title) == fold(source.sheet)]
        if not sheets:
            raise InputError(f"No sheet is named {source.sheet!r}. Set `sheet` to one of {titles}.")
    heads = [(sheet, _head(sheet)) for sheet in sheets]
    keyed = [(sheet, header) for sheet, head in heads if (header := find_header(head, source))]
    keyed = [(sheet, header) for sheet, header in keyed if sheet.sheet_state == "visible"] or keyed
    if len(keyed) > 1:
        titles = ", ".join(repr(sheet.title) for sheet, _ in keyed)
        raise InputError(f"More than one sheet has the key columns. Set `sheet` to one of {titles}.")
    if not keyed:
        advice = f", or the `sheet` (the workbook has {titles})" if len(workbook.worksheets) > 1 else ""
        raise missing_key(likely_header(next((head for _, head in heads if head), [])), source, advice)
    return keyed[0]


def _head(sheet: Any) -> list[Line]:
    return [
        Line(number, [_spell(cells.get(column), ".") for column in range(max(cells) + 1)])
        for number, cells in islice(_filled_rows(sheet), HEAD_ROWS)
    ]


def _filled_rows(sheet: Any) -> Iterator[tuple[int, Cells]]:
    # Some writers state a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = {column: value for column, cell in enumerate(row) if (value := _value(cell)) is not None}
        if cells:
            yield number, cells


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return value if value.strip() else None
    if type(value) is int and ZERO_PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if (
        isinstance(value, datetime)
        and value.time() == time()
        and is_datetime(cell.number_format.lower()) == "date"
    ):
        return value.date()
    # Excel works to 15 digits; the rest is the noise of binary arithmetic.
    return float(f"{value:.15g}") if isinstance(value, float) else value


def _spell(value: Any, mark: str) -> str:
    text = as_text(canonical(value))
    return text.replace(".", mark) if isinstance(value, float) else text


def _spool(sheet: Any, header: Line, source: TableSource, spool: IO[str]) -> Grid:
    used = {column for column, heading in enumerate(header.cells) if heading}
    types: dict[int, Counter[str]] = defaultdict(Counter)
    with_times = set()
    mark, has_fractions = source.decimal or ".", False
    for number, cells in _filled_rows(sheet):
        if number < header.number:
            continue
        if number > header.number:
            for column, value in cells.items():
                types[column][CELL_TYPES.get(type(value), "string")] += 1
                has_fractions |= isinstance(value, float) and not value.is_integer()
                if isinstance(value, datetime) and value.time() != time():
                    with_times.add(column)
        spelled = [(column, _spell(value, mark)) for column, value in cells.items()]
        spool.write(json.dumps([number, spelled]) + "\n")
    columns = sorted(used | set(types))
    # pandas gives days a format that shows a time, though it writes them to CSV with none.
    days = [column for column in columns if types[column]["date"] and column not in with_times]

    def lines() -> Iterator[Line]:
        spool.seek(0)
        for number, spelled in map(json.loads, spool):
            cells = dict(spelled)
            cells |= {column: cells[column].removesuffix("T00:00:00") for column in days if column in cells}
            yield Line(number, [cells.get(column, "") for column in columns])

    # A column that is mostly text is typed by how its cells are written, as in a text file.
    usual = {
        index: types[column].most_common(1)[0][0] for index, column in enumerate(columns) if types[column]
    }
    cell_types = {index: kind for index, kind in usual.items() if kind != "string"}
    return Grid(lines(), sure_mark=mark if has_fractions else None, cell_types=cell_types)
