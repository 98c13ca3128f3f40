"""Tells the pages whose text can only be had by OCR."""

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_assets.formats.documents.pdf.glyphs import count_meaningless
from rag_assets.formats.documents.pdf.page import Page

# A scanner adds no more than this to a picture of a page: its name, a date or a number.
MAX_STAMP_CHARACTERS = 40
# Shares of the page: a running head is no further from the edge, and a logo is no larger.
HEAD_DEPTH = 0.1
MAX_LOGO_AREA = 0.1
# Letters that were turned into outlines make at least this many pieces of path.
MIN_OUTLINE_SEGMENTS = 500
MAX_MEANINGLESS_SHARE = 0.2

ILLEGIBLE = (
    "OCR cannot read the writing: it is blurred, or in a script other than Latin, Chinese or Japanese. "
    "Scan it again, name another OCR under the source's `parsers`, or add it to `exclude`."
)


def is_scan(source: pdfium.PdfPage, page: Page) -> bool:
    margin = HEAD_DEPTH * (page.box.bottom - page.box.top)
    body = [f for f in page.fragments if page.box.top + margin < f.middle < page.box.bottom - margin]
    if sum(len(fragment.text) for fragment in body) > MAX_STAMP_CHARACTERS:
        return False
    boxes = [image.get_bounds() for image in source.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1)]
    boxes += [
        form.get_bounds()
        for form in source.get_objects([raw.FPDF_PAGEOBJ_FORM], max_depth=1)
        if _has_picture(source, form)
    ]
    area: float = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    if area > (0.5 if body else MAX_LOGO_AREA) * source.get_width() * source.get_height():
        return True
    if page.fragments:
        return False
    paths = source.get_objects([raw.FPDF_PAGEOBJ_PATH])
    return bool(boxes) or sum(raw.FPDFPath_CountSegments(path) for path in paths) >= MIN_OUTLINE_SEGMENTS


def _has_picture(source: pdfium.PdfPage, form: pdfium.PdfObject) -> bool:
    return any(True for _ in source.get_objects([raw.FPDF_PAGEOBJ_IMAGE], form=form))


def is_garbled(text: str) -> bool:
    """Whether its fonts do not say which letters they draw."""
    return count_meaningless(text) > MAX_MEANINGLESS_SHARE * len(text)
