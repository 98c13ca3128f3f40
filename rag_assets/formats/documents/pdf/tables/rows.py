"""Decides which of a table's lines start a row, and which continue cells that wrap."""

import re
from itertools import pairwise
from statistics import median_low

from rag_assets.formats.documents.pdf.page import Line, gap_between, may_continue
from rag_assets.formats.documents.pdf.tables.table import Cell, Row, is_value

# Such as "Up to $500".
_QUALIFIED_AMOUNT = re.compile(r"[A-Z][a-z]*(?: [a-z]+)? [$€£¥₹] ?[\d,.]+")

_OPEN_END = re.compile(r"(?:[,=+×–-]|[a-z]+ [a-z]+)$")


def fragments_in(row: Row) -> Line:
    return [fragment for cell in row for fragment in cell]


def stacked(lines: list[Row]) -> Row:
    return [[fragment for cell in column for fragment in cell] for column in zip(*lines, strict=True)]


def with_whole_rows(lines: list[Row]) -> list[Row]:
    """Stacks the lines of each row that was drawn cell by cell, as word processors and browsers do."""
    places = {
        fragment: (number, column)
        for number, line in enumerate(lines)
        for column, cell in enumerate(line)
        for fragment in cell
    }
    rows: list[Line] = []
    for fragment in sorted(places, key=lambda fragment: fragment.order):
        if not rows or places[fragment][1] < places[rows[-1][-1]][1]:
            rows.append([])
        rows[-1].append(fragment)
    whole = list(lines)
    for drawn in rows:
        row = _if_wrapped(drawn, [fragment for fragment in drawn if places[fragment][1]])
        if numbers := [places[fragment][0] for fragment in row]:
            own = lines[min(numbers) : max(numbers) + 1]
            wrapped = [column for column in zip(*own, strict=True) if sum(map(bool, column)) > 1]
            are_values = any(sum(map(is_value, column)) > 1 for column in wrapped)
            if wrapped and not are_values and set(fragments_in(stacked(own))) == set(row):
                whole[min(numbers) : max(numbers) + 1] = [stacked(own), *([] for _ in own[1:])]
    return list(filter(None, whole))


def _if_wrapped(drawn: Line, beside_label: Line) -> Line:
    """Nothing unless the drawing went back up for the next cell, which shows that the last one wrapped."""
    if not beside_label:
        return []
    # A section's heading is drawn just before the label under it, which reaches no further up than down.
    overhang = max(f.bottom for f in drawn) - max(f.bottom for f in beside_label)
    top = min(fragment.top for fragment in beside_label) - overhang
    row = [fragment for fragment in drawn if fragment.middle > top]
    return row if any(b.middle < a.middle - a.height / 3 for a, b in pairwise(row)) else []


def lists_values(lines: list[Row]) -> bool:
    """Whether lines between two rules are rows of their own: each has a label, and values stack up."""
    labelled = [line for line in lines if line[0]]
    stacks = [sum(map(_ends_in_value, column)) for column in zip(*labelled, strict=True)]
    return any(count > 1 for count in stacks[1:])


def _ends_in_value(cell: Cell) -> bool:
    return is_value(cell) or (len(cell) == 1 and bool(_QUALIFIED_AMOUNT.fullmatch(cell[0].text)))


def rows_from(lines: list[Row]) -> list[Row]:
    """For lines with no rule between them."""
    gaps = [gap_between(fragments_in(upper), fragments_in(lower)) for upper, lower in pairwise(lines)]
    height = fragments_in(lines[0])[0].height
    # Where rows are padded, the lines of one cell are closer together than two rows are.
    labelled = [index for index, line in enumerate(lines) if line[0] and any(line[1:])]
    widest = [max(gaps[start:end]) for start, end in pairwise(labelled)]
    row_gap = median_low(widest) if widest else max(gaps, default=0)
    line_gap = max(min(gaps, default=0), 0)

    rows = [lines[0]]
    for gap, line in zip(gaps, lines[1:], strict=True):
        close = max(gap, 0) < row_gap - 0.2 * height
        if not _values_collide(rows[-1], line) and (
            close or _wraps(rows[-1], line, min(gap, row_gap) > line_gap + 0.2 * height)
        ):
            rows[-1] = stacked([rows[-1], line])
        else:
            rows.append(line)
    return rows


def _values_collide(row: Row, line: Row) -> bool:
    return any(is_value(upper) and is_value(lower) for upper, lower in zip(row, line, strict=True))


def _wraps(row: Row, line: Row, set_apart: bool) -> bool:
    pairs = [(upper, lower) for upper, lower in zip(row, line, strict=True) if lower]
    running_on = [
        bool(upper) and " " in upper[-1].text and may_continue(lower[0].text) for upper, lower in pairs
    ]
    if not line[0]:
        under_text = all(upper and not is_value(upper) for upper, _ in pairs)
        no_values = not any(is_value(lower) for _, lower in pairs) or (
            len(pairs) == 1 and under_text and _OPEN_END.search(pairs[0][0][-1].text)
        )
        partial = len(pairs) < sum(map(bool, row)) and bool(no_values)
        # One word to a cell leaves room for the next, unless the column is very narrow.
        wrapped = any(" " in upper[-1].text or may_continue(lower[0].text) for upper, lower in pairs if upper)
        return under_text and (all(running_on) or (partial and wrapped and not set_apart))
    # In a table whose labels all start in lower case, that says nothing.
    label_runs_on = running_on[0] and not may_continue(row[0][0].text)
    starts_anew = any(upper and upper[-1].text.endswith(".") for upper, _ in pairs)
    worded = not (starts_anew or any(map(is_value, line)))
    return label_runs_on and (all(running_on) or not any(row[1:]) or worded)
