"""A workbook's sheet as its format's reader gives it, and what merged cells mean."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, time, timedelta
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from rag_assets.formats.tables.columns import fold
from rag_assets.formats.tables.delimited import Line
from rag_assets.formats.tables.values import as_text, canonical

Value = str | bool | int | float | date | time | timedelta


class Cell(NamedTuple):
    """`shown` is a number as it is displayed, if that adds a percent sign, a currency or a unit."""

    value: Value
    shown: str | None = None


class SheetRow(NamedTuple):
    """Rows count from 1 and columns from 0. Empty cells are left out, and so are empty rows."""

    number: int
    cells: dict[int, Cell]


class Merge(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int


class Column(NamedTuple):
    """`level` counts the groups that it is in, which a reader can fold and unfold."""

    is_shown: bool = True
    level: int = 0


class Sheet(NamedTuple):
    title: str
    is_visible: bool
    rows: Callable[[], Iterator[SheetRow]]
    merges: Callable[[], Iterable[Merge]]
    # Those that it says something of, by number.
    columns: Callable[[], dict[int, Column]]


def hidden_among(columns: dict[int, Column]) -> set[int]:
    """Those that their author hid. A group that is out of sight as a whole is only folded away."""
    hidden = {number for number, column in columns.items() if not column.is_shown}
    in_order = [columns.get(number, Column()) for number in range(max(columns, default=-1) + 1)]
    for level in {column.level for column in in_order} - {0}:
        for is_group, run in groupby(enumerate(column.level >= level for column in in_order), itemgetter(1)):
            group = {number for number, _ in run}
            if is_group and not any(in_order[number].is_shown for number in group):
                hidden -= group
    return hidden


def spell(value: Value, mark: str = ".") -> str:
    # Spreadsheets work to 15 digits; the rest is the noise of binary arithmetic.
    if isinstance(value, float):
        return as_text(canonical(float(f"{value:.15g}"))).replace(".", mark)
    return as_text(canonical(value))


def filled_down(rows: Iterable[SheetRow], merges: Iterable[Merge]) -> Iterator[SheetRow]:
    """A cell that is merged downwards gives its value to each row that it spans."""
    starting: dict[int, list[Merge]] = {}
    for merge in merges:
        if merge.bottom > merge.top:
            starting.setdefault(merge.top, []).append(merge)
    spanning: dict[int, tuple[int, Cell]] = {}
    for row in rows:
        if spanning:
            spanning = {column: span for column, span in spanning.items() if span[0] >= row.number}
            row = SheetRow(row.number, {column: cell for column, (_, cell) in spanning.items()} | row.cells)
        for merge in starting.get(row.number, ()):
            if merge.left in row.cells:
                spanning[merge.left] = merge.bottom, row.cells[merge.left]
        yield row


def header_rows(head: list[Line], header: Line, key: list[int], merges: list[Merge]) -> list[Line]:
    """The row that names the key, and those beneath it that divide its merged headings."""
    rows = [header]
    for line in head:
        if line.number <= header.number:
            continue
        under_key = [
            m for m in merges if m.left in key and m.top <= header.number and line.number <= m.bottom
        ]
        divided = [
            merge
            for merge in _groups(rows[-1], merges)
            if merge.bottom == line.number - 1
            and all(_cell(line, column) for column in range(merge.left, merge.right + 1))
        ]
        if any(_cell(line, column) for column in key) or not (under_key or divided):
            break
        rows.append(line)
    return rows


def joined_headings(rows: list[Line], merges: list[Merge]) -> list[str]:
    """ "2025" merged over "sown" and "reaped" gives "2025 sown" and "2025 reaped"."""
    if len(rows) == 1:
        return rows[0].cells
    width = max(len(line.cells) for line in rows)
    levels = [_spread(line, merges if line is not rows[-1] else [], width) for line in rows]
    return [" ".join(filter(None, parts)) for parts in zip(*levels, strict=True)]


def told_apart(headings: list[str], above: Line, merges: list[Merge], known: list[str]) -> list[str]:
    """Equal headings get the merged heading above them, unless they are already `known` by number."""
    names = [fold(heading) for heading in headings]
    numbered = set(map(fold, known))
    groups = _spread(above, merges, len(headings))
    distinct: dict[str, list[str]] = {}
    for name, group in zip(names, groups, strict=True):
        distinct.setdefault(name, []).append(group)
    return [
        f"{group} {heading}".strip()
        if name and len(set(distinct[name])) > 1 and f"{name}_2" not in numbered
        else heading
        for name, heading, group in zip(names, headings, groups, strict=True)
    ]


def _groups(line: Line, merges: list[Merge]) -> list[Merge]:
    return [m for m in merges if m.top == line.number and m.right > m.left and _cell(line, m.left)]


def _spread(line: Line, merges: list[Merge], width: int) -> list[str]:
    cells = [_cell(line, column) for column in range(width)]
    for merge in _groups(line, merges):
        for column in range(merge.left, min(merge.right + 1, width)):
            cells[column] = _cell(line, merge.left)
    return cells


def _cell(line: Line, column: int) -> str:
    return line.cells[column].strip() if column < len(line.cells) else ""
