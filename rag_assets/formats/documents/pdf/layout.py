"""Puts a page's fragments in reading order.

Most programs draw text in the order in which it is read, so that order is kept unless the page shows it to
be wrong: columns of prose, a title drawn last, or a table drawn column by column.
"""

from rag_assets.formats.documents.pdf.columns import may_continue, rows_of, split_columns
from rag_assets.formats.documents.pdf.fragments import Fragment

Line = list[Fragment]

MIN_TABLE_ROWS = 6
MIN_TABLE_COLUMNS = 3


def reading_order(fragments: list[Fragment]) -> list[Line]:
    if not fragments:
        return []
    if parts := split_columns(fragments):
        return [line for part in parts for line in reading_order(part)]
    return [line for band in _bands(_runs(fragments)) for line in _lines_of(band)]


def _runs(fragments: list[Fragment]) -> list[list[Line]]:
    """Lines that were drawn one under the other."""
    runs = [[[fragments[0]]]]
    for fragment in fragments[1:]:
        last = runs[-1][-1][-1]
        if fragment.is_level_with(last):
            runs[-1][-1].append(fragment)
        elif 0 < fragment.middle - last.middle < 4 * last.height:
            runs[-1].append([fragment])
        else:
            runs.append([[fragment]])
    return runs


def _bands(runs: list[list[Line]]) -> list[list[list[Line]]]:
    """Runs that stand side by side, as they were drawn. The bands go from top to bottom."""
    bands: list[list[int]] = []
    bottom = float("-inf")
    for index, run in sorted(enumerate(runs), key=lambda numbered: numbered[1][0][0].middle):
        if run[0][0].middle > bottom:
            bands.append([])
        bands[-1].append(index)
        bottom = max(bottom, run[-1][-1].bottom)
    return [[runs[index] for index in sorted(band)] for band in bands]


def _lines_of(band: list[list[Line]]) -> list[Line]:
    lines = [line for run in band for line in run]
    if len(band) > 1:
        rows = rows_of([fragment for line in lines for fragment in line])
        cells = {fragment for row in rows if len(row) >= MIN_TABLE_COLUMNS for fragment in row}
        if any(_is_table_column(run, cells) for run in band):
            return rows
    return lines


def _is_table_column(run: list[Line], cells: set[Fragment]) -> bool:
    alone = [line[0] for line in run if len(line) == 1 and line[0] in cells]
    running_on = sum(may_continue(fragment.text) for fragment in alone)
    return len(alone) >= max(MIN_TABLE_ROWS, 0.9 * len(run)) and running_on < len(alone) / 4
