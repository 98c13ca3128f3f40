"""Finds text that is set in columns, whatever the order in which it was drawn."""

from collections import Counter
from functools import partial
from itertools import groupby, pairwise

from rag_assets.formats.documents.pdf.fragments import RIGHT_TO_LEFT, Fragment, joined

MIN_LINES = 3
MIN_LINE_BYTES = 20
MAX_GUTTERS = 8


def rows_of(fragments: list[Fragment]) -> list[list[Fragment]]:
    """From top to bottom, each from left to right."""
    rows: list[list[Fragment]] = []
    for fragment in sorted(fragments, key=lambda fragment: fragment.middle):
        if rows and fragment.is_level_with(rows[-1][0]):
            rows[-1].append(fragment)
        else:
            rows.append([fragment])
    return [sorted(row, key=lambda fragment: fragment.left) for row in rows]


def split_columns(fragments: list[Fragment]) -> list[list[Fragment]] | None:
    """What lies above a pair of columns, each of the two, and what lies below. None if there is no pair."""
    rows = rows_of(fragments)
    for gutter in _possible_gutters(fragments):
        for crossed, stretch in groupby(rows, partial(_crosses, gutter)):
            if not crossed and (parts := _split_at(gutter, _without_margins(list(stretch)), fragments)):
                return parts
    return None


def _is_prose(fragments: list[Fragment]) -> bool:
    """Whether sentences run on from line to line, as they do not in a column of a table."""
    rows = rows_of(fragments)
    lines = [joined(row).text if len(row) < 3 else "" for row in rows]
    running_on = sum(
        len(line.encode()) >= MIN_LINE_BYTES and line[-1] not in ".!?" and may_continue(following)
        for line, following in pairwise(lines)
    )
    return len(lines) >= MIN_LINES and running_on >= max(1.5, len(lines) / 4)


def may_continue(line: str) -> bool:
    return line[:1].isalpha() and not line[0].isupper()


def _possible_gutters(fragments: list[Fragment]) -> list[float]:
    """Just left of where several long lines start."""
    starts = Counter(int(f.left) - 1 for f in fragments if f.length >= MIN_LINE_BYTES)
    first_end = min(fragment.right for fragment in fragments)
    shared = [start for start, count in starts.most_common() if count > 1 and start > first_end]
    return sorted(shared[:MAX_GUTTERS])


def _crosses(gutter: float, row: list[Fragment]) -> bool:
    return any(fragment.left < gutter < fragment.right for fragment in row)


def _without_margins(rows: list[list[Fragment]]) -> list[list[Fragment]]:
    """Leaves out a running head or foot, which belongs to neither column."""
    if len(rows) > MIN_LINES and _far_apart(rows[0][0], rows[1][0]):
        rows = rows[1:]
    if len(rows) > MIN_LINES and _far_apart(rows[-2][0], rows[-1][0]):
        rows = rows[:-1]
    return rows


def _far_apart(upper: Fragment, lower: Fragment) -> bool:
    return lower.top - upper.bottom > 1.5 * max(upper.height, lower.height)


def _split_at(
    gutter: float, rows: list[list[Fragment]], fragments: list[Fragment]
) -> list[list[Fragment]] | None:
    inside = {fragment for row in rows for fragment in row}
    left = [f for f in fragments if f in inside and f.left < gutter]
    right = [f for f in fragments if f in inside and f.left >= gutter]
    if not (_is_prose(left) and _is_prose(right)):
        return None
    if _drawn_cell_by_cell([f for f in fragments if f in inside], gutter):
        return None
    text = "".join(fragment.text for fragment in inside)
    if len(RIGHT_TO_LEFT.sub("", text)) < len(text) / 2:
        left, right = right, left
    start = rows[0][0].middle
    above = [f for f in fragments if f not in inside and f.middle < start]
    below = [f for f in fragments if f not in inside and f.middle >= start]
    return [above, left, right, below]


def _drawn_cell_by_cell(fragments: list[Fragment], gutter: float) -> bool:
    """A table of paragraphs goes back up at each row, to start its next cell level with the last."""
    cells = [list(cell) for _, cell in groupby(fragments, lambda fragment: fragment.left < gutter)]
    rows = sum(
        cell[0].left < gutter and beside[0].is_level_with(cell[0]) and not beside[0].is_level_with(cell[-1])
        for cell, beside in pairwise(cells)
    )
    return rows >= max(2, len(cells) / 6)
