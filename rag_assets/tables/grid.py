"""Rows from a grid of text cells, in two passes: one to settle the columns' types, one to convert."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import pandas as pd

from rag_assets.config.settings import TableSource
from rag_assets.readings import BadRow, Json, Row
from rag_assets.tables.column_types import Reading, infer_type, plan_readings
from rag_assets.tables.columns import Columns, has_key, missing_key
from rag_assets.tables.conversion import convert
from rag_assets.tables.delimited import HEAD_ROWS, Line, allowed_widths, width_fault
from rag_assets.tables.shapes import Tally

BATCH_CELLS = 100_000
BATCH_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class Grid:
    lines: Callable[[], Iterator[Line]]
    usual_mark: str = "."
    # The type that a workbook gives to a column, by position.
    cell_types: dict[int, str] = field(default_factory=dict)
    # What else to check when the key is missing.
    advice: str = ""


@dataclass
class Batch:
    lines: list[int] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)


def find_header(head: list[Line], source: TableSource) -> Line | None:
    """The first row that names the key, passing over a title that happens to do so."""
    candidates = [line for line in head if has_key(line.cells, source)]
    widest = max(map(_filled, head), default=0)
    return next((line for line in candidates if _filled(line) * 2 > widest), next(iter(candidates), None))


def likely_header(head: list[Line]) -> list[str]:
    widest = max(map(_filled, head), default=0)
    return next((line.cells for line in head if _filled(line) * 2 > widest), [])


def read_grid(grid: Grid, source: TableSource, remembered: Json) -> Iterator[Row | BadRow]:
    head = list(islice(grid.lines(), HEAD_ROWS))
    if not (header := find_header(head, source)):
        raise missing_key(likely_header(head), source, grid.advice)
    columns = Columns(header.cells, source, remembered)
    widths = allowed_widths(header.cells, [line for line in head if line.number > header.number])

    def batches() -> Iterator[Batch]:
        return _batches(grid.lines(), header, widths, columns)

    readings = _settle_types(batches(), grid, columns, source, remembered.setdefault("types", {}))
    for batch in batches():
        yield from _rows(batch, columns, readings)


def _filled(line: Line) -> int:
    return sum(1 for cell in line.cells if cell.strip())


def _batches(lines: Iterator[Line], header: Line, widths: set[int], columns: Columns) -> Iterator[Batch]:
    """Rows of the header's width. A faulty one is cut to that width, so that its key can still be read."""
    width, batch, characters = len(header.cells), Batch(), 0
    last_sound: list[str] = []
    for number, cells in lines:
        if number <= header.number or cells == header.cells:
            continue
        fault = None
        if len(cells) != width:
            fault = width_fault(cells, header.cells, widths)
            cells = _fit(cells, width, columns.key, last_sound if fault else [])
        for index in columns.key:
            if not (fault or cells[index].strip()):
                fault = columns.blank_key([cells[position].strip() for position in columns.key])
        if fault:
            batch.faults[len(batch.rows)] = fault
        else:
            last_sound = cells
        batch.lines.append(number)
        batch.rows.append(cells)
        characters += len("".join(cells))
        if len(batch.rows) * width >= BATCH_CELLS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = Batch(), 0
    if batch.rows:
        yield batch


def _fit(cells: list[str], width: int, key: list[int], model: list[str]) -> list[str]:
    """A cell too many or too few shifts those after it, so the key may have to be counted from the right."""
    padding = [""] * width
    from_left, from_right = (cells + padding)[:width], (padding + cells)[-width:]

    def key_pattern(row: list[str]) -> list[str]:
        return [re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", row[index].strip())) for index in key]

    if model and 0 not in key and key_pattern(from_left) != key_pattern(model) == key_pattern(from_right):
        return from_right
    return from_left


def _settle_types(
    batches: Iterator[Batch], grid: Grid, columns: Columns, source: TableSource, remembered: dict[str, str]
) -> list[Reading]:
    types: dict[str, str] = {}
    for index, name in enumerate(columns.names):
        known = columns.declared.get(index) or remembered.get(name) or grid.cell_types.get(index)
        if known:
            types[name] = "string" if index in columns.key and "date" not in known else known

    tallies: dict[str, Tally] = defaultdict(Tally)
    for batch in batches:
        open_columns = {
            index: name for index, name in enumerate(columns.names) if types.get(name) != "string"
        }
        if not open_columns:
            break
        sound = [position for position in range(len(batch.rows)) if position not in batch.faults]
        lines = pd.Index([batch.lines[position] for position in sound])
        rows = [batch.rows[position] for position in sound]
        for index, name in open_columns.items():
            cells = pd.Series([row[index] for row in rows], index=lines, dtype="str").str.strip()
            # However a known number's sign is written, its digits tell of the decimal mark.
            tallies[name].add(cells.str.strip("+-−()") if types.get(name) == "number" else cells)
            if name not in types and tallies[name].count("text"):
                types[name] = "string"

    for index, name in enumerate(columns.names):
        if name not in types and (
            inferred := infer_type(tallies[name], source, grid.usual_mark, index in columns.key)
        ):
            types[name] = inferred
        elif types.get(name) == "written date" and source.date_order:
            types[name] = "date"
    declared = {columns.names[index] for index in columns.declared}
    readings = plan_readings(types, declared, tallies, source, grid.usual_mark)
    remembered.update(types)
    return [readings.get(name, Reading()) for name in columns.names]


def _rows(batch: Batch, columns: Columns, readings: list[Reading]) -> Iterator[Row | BadRow]:
    converted = []
    for index, cells in enumerate(zip(*batch.rows, strict=True)):
        values, misfits = convert(cells, readings[index])
        converted.append(values)
        if readings[index].declared:
            for position in misfits:
                batch.faults.setdefault(position, columns.wrong_type(index, values[position]))

    keys = zip(*(converted[index] for index in columns.key), strict=True)
    for position, (line, key, row) in enumerate(
        zip(batch.lines, keys, zip(*converted, strict=True), strict=True)
    ):
        if position in batch.faults:
            yield BadRow(line, key if all(key) else None, batch.faults[position])
            continue
        fields = dict(zip(columns.names, row, strict=True))
        for name in columns.unnamed:
            if fields[name] is None:
                del fields[name]
        yield Row(line, key, fields)
