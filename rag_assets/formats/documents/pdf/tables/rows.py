"""Decides which of a table's lines start a row, and which continue cells that wrap."""

from itertools import pairwise

from rag_assets.formats.documents.pdf.page import Line, gap_between, may_continue
from rag_assets.formats.documents.pdf.tables.table import Row, is_value


def fragments_in(row: Row) -> Line:
    return [fragment for cell in row for fragment in cell]


def stacked(lines: list[Row]) -> Row:
    return [[fragment for cell in column for fragment in cell] for column in zip(*lines, strict=True)]


def lists_values(lines: list[Row]) -> bool:
    """Whether lines between two rules are rows of their own: each has a label, and values stack up."""
    labelled = [line for line in lines if line[0]]
    stacks = [sum(map(is_value, column)) for column in zip(*labelled, strict=True)]
    return any(count > 1 for count in stacks[1:])


def rows_from(lines: list[Row]) -> list[Row]:
    """For lines with no rule between them."""
    gaps = [gap_between(fragments_in(upper), fragments_in(lower)) for upper, lower in pairwise(lines)]
    height = fragments_in(lines[0])[0].height
    # Where rows are padded, the lines of one cell are closer together than two rows are.
    before_labels = sorted(
        gap for gap, line in zip(gaps, lines[1:], strict=True) if line[0] and any(line[1:])
    )
    row_gap = before_labels[len(before_labels) // 2] if before_labels else max(gaps, default=0)
    padded = row_gap - min(gaps, default=0) > 0.2 * height
    rows = [lines[0]]
    for gap, line in zip(gaps, lines[1:], strict=True):
        close = gap < row_gap - 0.2 * height
        if not _values_collide(rows[-1], line) and (
            close or _wraps(rows[-1], line, padded and gap > height / 4)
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
        partial = len(pairs) < sum(map(bool, row)) and not any(is_value(lower) for _, lower in pairs)
        return under_text and (all(running_on) or (partial and not set_apart))
    # In a table whose labels all start in lower case, that says nothing.
    label_runs_on = running_on[0] and not may_continue(row[0][0].text)
    return label_runs_on and (all(running_on) or not any(row[1:]) or not any(map(is_value, line)))
