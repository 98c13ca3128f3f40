"""What a page draws, in the order of drawing, and how any part of it looks without the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from ctypes import c_float, c_uint
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from rag_assets.formats.documents.pdf.annotations import UNSEEN, box_of
from rag_assets.formats.documents.pdf.page import Box
from rag_assets.formats.documents.pdf.rules import drawn_objects

PIXELS_PER_POINT = 2
MOST_PIXELS_A_SIDE = 3000
# Shares of the page. A picture this large is a scan, or a strip of one, and the text beneath it is its own.
SCAN_AREA, SCAN_WIDTH = 0.5, 0.9

_DRAWN_ANNOTATIONS = {
    getattr(raw, f"FPDF_ANNOT_{kind}")
    for kind in ("SQUARE", "CIRCLE", "POLYGON", "POLYLINE", "LINE", "INK", "STAMP", "FREETEXT", "HIGHLIGHT")
}

Colour = tuple[int, int, int]
Pixels = NDArray[np.int16]


class Mark(NamedTuple):
    """Anything drawn. A `tint` lets through what is beneath it, unless it is black."""

    kind: Literal["text", "solid", "tint", "scan"]
    box: Box
    show: Callable[[bool], object]
    # None where it has no one colour.
    colour: Colour | None = None
    address: bytes = b""
    is_annotation: bool = False


class Painter(ExitStack):
    """It changes the page in order to paint parts of it, and puts it back on leaving."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        super().__init__()
        self._page = page
        left, bottom, right, top = page.get_bbox()
        self._box = Box(left, -top, right, -bottom)
        self._scale = min(PIXELS_PER_POINT, MOST_PIXELS_A_SIDE / max(*page.get_size(), 1))
        self._is_cleared = False
        self.marks = [*self._objects(), *self._annotations()]

    def paint(self, marks: Iterable[int], area: Box, paper: int = 255) -> Pixels:
        """Only these marks, on paper of this brightness."""
        self._clear()
        shown = [self.marks[number] for number in marks]
        width, height = (
            max(round(side * self._scale), 1) for side in (area.right - area.left, area.bottom - area.top)
        )
        bitmap = pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR, rev_byteorder=True)
        bitmap.fill_rect((paper, paper, paper, 255), 0, 0, width, height)
        left, top, right, bottom = (
            round((edge - start) * self._scale) for edge, start in zip(self._box, area[:2] * 2, strict=True)
        )
        flags = raw.FPDF_REVERSE_BYTE_ORDER | raw.FPDF_ANNOT * any(mark.is_annotation for mark in shown)
        _show(shown, True)
        raw.FPDF_RenderPageBitmap(bitmap, self._page, left, top, right - left, bottom - top, 0, flags)
        _show(shown, False)
        pixels: Pixels = bitmap.to_numpy().astype(np.int16)
        return pixels

    def area_of(self, boxes: list[Box]) -> Box:
        """The part of the page that holds them."""
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        page = self._box
        return Box(
            max(min(lefts), page.left),
            max(min(tops), page.top),
            min(max(rights), page.right),
            min(max(bottoms), page.bottom),
        )

    def _clear(self) -> None:
        if not self._is_cleared:
            self._is_cleared = True
            self.callback(self._page.set_rotation, self._page.get_rotation())
            self.callback(_show, self.marks, True)
            self._page.set_rotation(0)
            _show(self.marks, False)

    def _objects(self) -> Iterator[Mark]:
        edges = [c_float() for _ in range(4)]
        for drawn, kind, matrix in drawn_objects(self._page):
            raw.FPDFPageObj_GetBounds(drawn, *edges)
            left, bottom, right, top = matrix.on_rect(*(edge.value for edge in edges))
            box, show = Box(left, -top, right, -bottom), partial(raw.FPDFPageObj_SetIsActive, drawn)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                is_filled = raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_FILL
                yield Mark("text", box, show, _colour(drawn) if is_filled else None, bytes(drawn))
            elif kind == raw.FPDF_PAGEOBJ_IMAGE and self._is_scan(box):
                yield Mark("scan", box, show)
            else:
                colour = _colour(drawn) if kind == raw.FPDF_PAGEOBJ_PATH else None
                yield Mark("tint" if raw.FPDFPageObj_HasTransparency(drawn) else "solid", box, show, colour)

    def _is_scan(self, box: Box) -> bool:
        page = self._box
        width = (box.right - box.left) / (page.right - page.left)
        return width > SCAN_WIDTH or width * (box.bottom - box.top) > SCAN_AREA * (page.bottom - page.top)

    def _annotations(self) -> Iterator[Mark]:
        for index in range(raw.FPDFPage_GetAnnotCount(self._page)):
            annotation = raw.FPDFPage_GetAnnot(self._page, index)
            self.callback(raw.FPDFPage_CloseAnnot, annotation)
            kind, flags = raw.FPDFAnnot_GetSubtype(annotation), raw.FPDFAnnot_GetFlags(annotation)
            if kind in _DRAWN_ANNOTATIONS and not flags & UNSEEN:
                opacity = c_float(1)
                raw.FPDFAnnot_GetNumberValue(annotation, b"CA", opacity)
                is_tint = kind == raw.FPDF_ANNOT_HIGHLIGHT or opacity.value < 1
                show = partial(_show_annotation, annotation, flags)
                yield Mark("tint" if is_tint else "solid", box_of(annotation), show, is_annotation=True)


def _show(marks: list[Mark], shown: bool) -> None:
    for mark in marks:
        mark.show(shown)


def _show_annotation(annotation: object, flags: int, shown: bool) -> None:
    raw.FPDFAnnot_SetFlags(annotation, flags if shown else flags | raw.FPDF_ANNOT_FLAG_HIDDEN)


def _colour(drawn: object) -> Colour:
    """As it looks on white paper."""
    *parts, alpha = c_uint(), c_uint(), c_uint(), c_uint(255)
    raw.FPDFPageObj_GetFillColor(drawn, *parts, alpha)
    red, green, blue = (255 - (255 - part.value) * alpha.value // 255 for part in parts)
    return red, green, blue
