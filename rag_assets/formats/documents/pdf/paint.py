"""What a page draws, in the order of drawing, and how any part of it looks without the rest."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from ctypes import c_float
from typing import Literal, NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from rag_assets.formats.documents.pdf.annotations import UNSEEN, box_of
from rag_assets.formats.documents.pdf.objects import Colour, Drawn
from rag_assets.formats.documents.pdf.page import Box

PIXELS_PER_POINT = 2
MOST_PIXELS_A_SIDE = 3000
# Shares of the page. A picture this large is a scan, or a strip of one, and the text beneath it is its own.
SCAN_AREA, SCAN_WIDTH = 0.5, 0.9

_DRAWN_ANNOTATIONS = {
    getattr(raw, f"FPDF_ANNOT_{kind}")
    for kind in ("SQUARE", "CIRCLE", "POLYGON", "POLYLINE", "LINE", "INK", "STAMP", "FREETEXT", "HIGHLIGHT")
}

Pixels = NDArray[np.uint8]


class Mark(NamedTuple):
    """Anything drawn but text. A `tint` lets through what is beneath it, unless it is black."""

    kind: Literal["solid", "tint", "scan"]
    box: Box
    # None where it has no one colour.
    colour: Colour | None = None


class Painter(ExitStack):
    """It changes the page in order to paint parts of it, and puts it back on leaving.

    The parts are numbered in the order of drawing: the page's objects, then its annotations.
    """

    def __init__(self, page: pdfium.PdfPage, objects: list[Drawn]) -> None:
        super().__init__()
        self._page = page
        left, bottom, right, top = page.get_bbox()
        self._box = Box(left, -top, right, -bottom)
        self._scale = min(PIXELS_PER_POINT, MOST_PIXELS_A_SIDE / max(*page.get_size(), 1))
        self._is_cleared = False
        self._objects = objects
        self._annotations = dict(enumerate(self._drawn_annotations(), len(objects)))

    def marks(self) -> dict[int, Mark]:
        objects = enumerate(self._objects)
        return {
            number: self._mark(drawn) for number, drawn in objects if drawn.kind != raw.FPDF_PAGEOBJ_TEXT
        } | {number: _mark_of_annotation(annotation) for number, annotation in self._annotations.items()}

    def paint(self, parts: Collection[int], area: Box, paper: int = 255) -> Pixels:
        """Only these parts, on paper of this brightness."""
        self._clear()
        width, height = (
            max(round(side * self._scale), 1) for side in (area.right - area.left, area.bottom - area.top)
        )
        bitmap = pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR, rev_byteorder=True)
        bitmap.fill_rect((paper, paper, paper, 255), 0, 0, width, height)
        left, top, right, bottom = (
            round((edge - start) * self._scale) for edge, start in zip(self._box, area[:2] * 2, strict=True)
        )
        flags = raw.FPDF_REVERSE_BYTE_ORDER | raw.FPDF_ANNOT * any(
            part in self._annotations for part in parts
        )
        self._show(parts, True)
        raw.FPDF_RenderPageBitmap(bitmap, self._page, left, top, right - left, bottom - top, 0, flags)
        self._show(parts, False)
        pixels: Pixels = bitmap.to_numpy()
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
            self.callback(self._show, parts := range(len(self._objects) + len(self._annotations)), True)
            self._page.set_rotation(0)
            self._show(parts, False)

    def _show(self, parts: Iterable[int], shown: bool) -> None:
        for part in parts:
            if part in self._annotations:
                _show_annotation(self._annotations[part], shown)
            else:
                raw.FPDFPageObj_SetIsActive(self._objects[part].handle, shown)

    def _mark(self, drawn: Drawn) -> Mark:
        box = drawn.box()
        if drawn.kind == raw.FPDF_PAGEOBJ_IMAGE and self._is_scan(box):
            return Mark("scan", box)
        return Mark("tint" if raw.FPDFPageObj_HasTransparency(drawn.handle) else "solid", box, drawn.colour())

    def _is_scan(self, box: Box) -> bool:
        page = self._box
        width = (box.right - box.left) / (page.right - page.left)
        return width > SCAN_WIDTH or width * (box.bottom - box.top) > SCAN_AREA * (page.bottom - page.top)

    def _drawn_annotations(self) -> Iterator[object]:
        for index in range(raw.FPDFPage_GetAnnotCount(self._page)):
            annotation = raw.FPDFPage_GetAnnot(self._page, index)
            self.callback(raw.FPDFPage_CloseAnnot, annotation)
            kind, flags = raw.FPDFAnnot_GetSubtype(annotation), raw.FPDFAnnot_GetFlags(annotation)
            if kind in _DRAWN_ANNOTATIONS and not flags & UNSEEN:
                yield annotation


def _show_annotation(annotation: object, shown: bool) -> None:
    flags, hidden = raw.FPDFAnnot_GetFlags(annotation), raw.FPDF_ANNOT_FLAG_HIDDEN
    raw.FPDFAnnot_SetFlags(annotation, flags & ~hidden if shown else flags | hidden)


def _mark_of_annotation(annotation: object) -> Mark:
    raw.FPDFAnnot_GetNumberValue(annotation, b"CA", opacity := c_float(1))
    is_tint = raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_HIGHLIGHT or opacity.value < 1
    return Mark("tint" if is_tint else "solid", box_of(annotation))
