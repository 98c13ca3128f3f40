"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from pathlib import Path

from rag_assets.exports import Records
from rag_assets.exports.layout import Layout, as_cell

FORMULA_START = re.compile(r"[\t\r]|\s*[-=+@－＝＋＠]")


def write(records: Records, kind: str, path: Path) -> int:
    layout, count = Layout(records(), kind), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(layout.types)
        for record in records():
            writer.writerow(map(_inert, layout.row(record)))
            count += 1
    return count


def _inert(value: object) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe as text."""
    return f"'{value}" if isinstance(value, str) and FORMULA_START.match(value) else as_cell(value)
