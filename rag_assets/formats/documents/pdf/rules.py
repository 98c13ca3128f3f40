"""Finds the straight lines that are drawn on a page: tables' borders, and strokes through words."""

from collections.abc import Iterable, Iterator
from ctypes import c_float, c_int

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_assets.formats.documents.pdf.objects import Drawn
from rag_assets.formats.documents.pdf.page import Box, Rule, Rules

MAX_THICKNESS = 3.0
# Lines this close to each other are one line.
TOLERANCE = 2.0
# A page with more is a map or a plot.
MAX_SEGMENTS = 50_000

_Point = tuple[float, float]


def read_strokes(objects: Iterable[Drawn]) -> list[Box]:
    """A thin box for each line, whether it was stroked or filled."""
    strokes: list[Box] = []
    segments = 0
    for drawn in objects:
        if drawn.kind == raw.FPDF_PAGEOBJ_PATH:
            segments += raw.FPDFPath_CountSegments(drawn.handle)
            if segments > MAX_SEGMENTS:
                break
            strokes += _strokes(drawn.handle, drawn.matrix())
    return strokes


def rules_of(strokes: Iterable[Box]) -> Rules:
    horizontal, vertical = [], []
    for left, top, right, bottom in strokes:
        if right - left >= bottom - top:
            horizontal.append(Rule((top + bottom) / 2, left, right))
        else:
            vertical.append(Rule((left + right) / 2, top, bottom))
    return Rules(_merged(horizontal), _merged(vertical))


def _merged(pieces: list[Rule]) -> list[Rule]:
    """Many programs draw a table's line cell by cell."""
    levelled: list[Rule] = []
    for piece in sorted(pieces):
        close = levelled and piece.at - levelled[-1].at <= TOLERANCE
        levelled.append(piece._replace(at=levelled[-1].at) if close else piece)
    rules: list[Rule] = []
    for piece in sorted(levelled):
        if rules and rules[-1].at == piece.at and piece.start <= rules[-1].end + TOLERANCE:
            rules[-1] = rules[-1]._replace(end=max(rules[-1].end, piece.end))
        else:
            rules.append(piece)
    return [rule for rule in rules if rule.end - rule.start > MAX_THICKNESS]


def _strokes(path: object, matrix: pdfium.PdfMatrix) -> Iterator[Box]:
    filled, stroked = c_int(), c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    for points, straight in _outlines(path, matrix):
        if stroked.value:
            shapes = [points[end - 1 : end + 1] for end in range(1, len(points)) if straight[end]]
        else:
            shapes = [points] if filled.value and all(straight) else []
        for shape in shapes:
            xs, ys = zip(*shape, strict=True)
            thickness, length = sorted([max(xs) - min(xs), max(ys) - min(ys)])
            if thickness <= MAX_THICKNESS and length > 2 * thickness:
                yield Box(min(xs), -max(ys), max(xs), -min(ys))


def _outlines(path: object, matrix: pdfium.PdfMatrix) -> list[tuple[list[_Point], list[bool]]]:
    """The points of each figure, and whether a straight line leads to each."""
    outlines: list[tuple[list[_Point], list[bool]]] = []
    x, y = c_float(), c_float()
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        kind = raw.FPDFPathSegment_GetType(segment)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if kind == raw.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append(([], []))
        outlines[-1][0].append(matrix.on_point(x.value, y.value))
        outlines[-1][1].append(kind != raw.FPDF_SEGMENT_BEZIERTO)
    return outlines
