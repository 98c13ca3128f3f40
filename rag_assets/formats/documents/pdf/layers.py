"""Takes out of a page the text of layers that are turned off.

PDFium does not say which those are, but does not paint them. So some text of each is painted alone.
"""

from collections import defaultdict
from contextlib import ExitStack
from ctypes import c_ulong, c_ushort

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_assets.formats.documents.pdf.objects import Drawn
from rag_assets.formats.documents.pdf.paint import Painter

SAMPLE_PIXELS = 200

_LAYER_MARK = "OC\0".encode("utf-16-le")


def without_hidden_layers(page: pdfium.PdfPage, objects: list[Drawn]) -> list[Drawn]:
    """The objects that are left."""
    with Painter(page, objects) as painter:
        gone = {n for texts in _by_layer(objects) if _is_off(texts, page, painter) for n in texts}
    for drawn in (objects[number] for number in gone):
        remove = raw.FPDFFormObj_RemoveObject if drawn.form else raw.FPDFPage_RemoveObject
        if remove(drawn.form or page, drawn.handle):
            raw.FPDFPageObj_Destroy(drawn.handle)
    return [drawn for number, drawn in enumerate(objects) if number not in gone]


def _by_layer(objects: list[Drawn]) -> list[dict[int, Drawn]]:
    """Texts that are shown or hidden together. Any form may be in a layer."""
    layers: defaultdict[tuple[bytes, ...], dict[int, Drawn]] = defaultdict(dict)
    name, length = (c_ushort * 3)(), c_ulong()
    for number, drawn in enumerate(objects):
        if drawn.kind == raw.FPDF_PAGEOBJ_TEXT:
            within = [drawn.form] if drawn.form else []
            for index in range(raw.FPDFPageObj_CountMarks(drawn.handle)):
                mark = raw.FPDFPageObj_GetMark(drawn.handle, index)
                raw.FPDFPageObjMark_GetName(mark, name, len(_LAYER_MARK), length)
                if length.value == len(_LAYER_MARK) and bytes(name) == _LAYER_MARK:
                    within.append(mark)
            if within:
                layers[tuple(map(bytes, within))][number] = drawn
    return list(layers.values())


def _is_off(texts: dict[int, Drawn], page: pdfium.PdfPage, painter: Painter) -> bool:
    """The first text mostly settles it. Letters that this machine cannot draw at all prove nothing."""
    with ExitStack() as restored:
        for sample in (list(texts)[:1], list(texts)):
            for handle in (texts[number].handle for number in sample):
                # The text beneath a scan is in a mode that draws nothing.
                mode = raw.FPDFTextObj_GetTextRenderMode(handle)
                restored.callback(raw.FPDFTextObj_SetTextRenderMode, handle, mode)
                raw.FPDFTextObj_SetTextRenderMode(handle, raw.FPDF_TEXTRENDERMODE_FILL)
            area = painter.area_of([texts[number].box() for number in sample])
            if any((painter.paint(sample, area, paper) != paper).any() for paper in (255, 0)):
                return False
        return any(_has_ink(drawn, page) for drawn in texts.values())


def _has_ink(text: Drawn, page: pdfium.PdfPage) -> bool:
    """When it is painted with no regard to layers."""
    left, top, right, bottom = text._replace(form=None).box()
    scale = SAMPLE_PIXELS / max(right - left, bottom - top, 1)
    if not (painted := raw.FPDFTextObj_GetRenderedBitmap(page.pdf, page, text.handle, scale)):
        return False
    return bool(pdfium.PdfBitmap.from_raw(painted).to_numpy().any())
