"""Puts a page's paragraphs and tables in reading order.

Most programs draw text in the order in which it is read, so that order is kept unless the page shows it to
be wrong: columns, a table, a title drawn last, or a form whose values were drawn after its labels.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from rag_assets.formats.documents.pdf.columns import split_columns
from rag_assets.formats.documents.pdf.page import Fragment, Line, Page, Rules, joined, lines_of
from rag_assets.formats.documents.pdf.paragraphs import Paragraph, paragraphs
from rag_assets.formats.documents.pdf.tables.ruled import ruled_tables
from rag_assets.formats.documents.pdf.tables.table import Table
from rag_assets.formats.documents.pdf.tables.unruled import unruled_tables

Block = Paragraph | Table

MAX_SPLITS = 40
MAX_LABEL_BYTES = 20
# In heights of a line.
MAX_LABEL_GAP = 8

_PREFIX = re.compile(r"[•◦▪●○■□☐☑☒‣➢►\uf000-\uf0ff$€£¥₹]")
_SUFFIX = re.compile(r"\)?%|\)")


def blocks_of(page: Page) -> list[Block]:
    tables, rest, sideways = ruled_tables(page)
    # A table takes its place in the order as one line of no text.
    blocks = [
        block
        for part in _parts(_with_signs(rest) + list(tables), page.rules)
        for block in _read(part, tables, page.rules)
    ]
    if sideways:
        blocks.append(Paragraph("\n".join(fragment.text for fragment in sideways)))
    return blocks


def _with_signs(fragments: list[Fragment]) -> list[Fragment]:
    """A bullet or a currency sign may be set far from its text, and is no column."""
    if not any(_PREFIX.fullmatch(f.text) or _SUFFIX.fullmatch(f.text) for f in fragments):
        return fragments
    signed: list[Fragment] = []
    for line in lines_of(fragments):
        signed.append(line[0])
        for fragment in line[1:]:
            last = signed[-1]
            gap = (fragment.left - last.right) / fragment.height
            is_amount = last.text in "$€£¥₹" and fragment.text[0] in "0123456789(-−–—"
            if (_PREFIX.fullmatch(last.text) and (gap < 3 or is_amount)) or (
                _SUFFIX.fullmatch(fragment.text) and gap < 1
            ):
                signed[-1] = joined([last, fragment])._replace(order=fragment.order)
            else:
                signed.append(fragment)
    signed.sort(key=lambda fragment: fragment.order)
    return signed


def _parts(fragments: list[Fragment], rules: Rules) -> Iterator[list[Fragment]]:
    """Parts of the page with no columns in them."""
    waiting, splits = [sorted(fragments, key=lambda fragment: fragment.order)], 0
    while waiting:
        if not (part := waiting.pop()):
            continue
        if splits < MAX_SPLITS and (columns := split_columns(part, rules.horizontal)):
            waiting += reversed(columns)
            splits += 1
        else:
            yield part


def _read(part: list[Fragment], ruled: dict[Fragment, list[Block]], rules: Rules) -> Iterator[Block]:
    unruled, rest = unruled_tables(part, rules)
    tables = ruled | unruled
    drawn = sorted(rest + list(unruled), key=lambda fragment: fragment.order)
    lines = [line for band in _bands(_with_late_values(_runs(drawn))) for line in _lines_of_band(band)]
    # A table is a line by itself.
    lines = [list(run) for line in lines for _, run in groupby(line, lambda f: f if f in tables else None)]
    for is_table, run in groupby(lines, lambda line: line[0] in tables):
        if is_table:
            yield from (block for line in run for block in tables[line[0]])
        else:
            yield from paragraphs(list(run))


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


def _with_late_values(runs: list[list[Line]]) -> list[list[Line]]:
    """A line drawn by itself, just right of a short label, is that label's value."""
    labels = [line for run in runs for line in run if len(line) == 1 and 0 < line[0].length < MAX_LABEL_BYTES]
    kept = []
    for run in runs:
        value = run[0][0]
        beside = (
            line
            for line in (labels if run == [[value]] and value.text else [])
            if line[-1].is_level_with(value)
            and 0 < value.left - line[-1].right < MAX_LABEL_GAP * value.height
        )
        if label := next(beside, None):
            label += run[0]
            labels = [line for line in labels if line is not run[0]]
        else:
            kept.append(run)
    return kept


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


def _lines_of_band(band: list[list[Line]]) -> list[Line]:
    lines = [line for run in band for line in run]
    if len(band) == 1:
        return lines
    fragments = [fragment for line in lines for fragment in line]
    placed = lines_of(fragments)
    shared = [line for line in placed if len(line) > 1]
    labelled = sum(line[0].text.endswith(":") for line in shared)
    # Runs that share no line are one column, drawn out of order.
    stacked = len(placed) == len(lines) and max(line[0].left for line in lines) < min(
        joined(line).right for line in lines
    )
    return (
        placed
        if stacked or labelled > len(shared) / 2 or not all(fragment.text for fragment in fragments)
        else lines
    )
