"""PDF as plain paragraphs, page by page."""

from contextlib import closing
from itertools import takewhile
from statistics import median
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_assets.config.settings import Limits
from rag_assets.errors import InputError
from rag_assets.formats.documents.characters import one_line
from rag_assets.formats.documents.pdf.fragments import Fragment, joined, read_fragments
from rag_assets.formats.documents.pdf.glyphs import count_meaningless, spelled_out
from rag_assets.formats.documents.pdf.hyphens import mend_hyphens
from rag_assets.formats.documents.pdf.layout import reading_order
from rag_assets.formats.documents.pdf.paragraphs import paragraphs
from rag_assets.formats.documents.titles import stated_title
from rag_assets.parsed import PAGE_BREAK, ParsedDocument

# A scanner adds no more than this to a picture of a page: its name, a date or a number.
MAX_STAMP_CHARACTERS = 40
MAX_MEANINGLESS_SHARE = 0.2

_DAMAGED = (
    "The PDF is damaged or truncated, or is not a PDF. Copy it again, or save it again from the program "
    "that made it."
)


class _Page(NamedTuple):
    text: str
    scanned: bool
    heading: str | None


def parse(data: bytes, encoding: str | None, limits: Limits) -> ParsedDocument:
    with closing(_open(data)) as document:
        if len(document) > limits.max_pages:
            raise InputError(
                f"The PDF has {len(document)} pages, more than {limits.max_pages}. Split it, or raise "
                "`limits.max_pages`."
            )
        try:
            pages = [_read_page(document, index) for index in range(len(document))]
        except pdfium.PdfiumError:
            raise InputError(_DAMAGED) from None
        title = _stated_title(document) or pages[0].heading
    _refuse_unreadable(pages)
    texts = mend_hyphens([spelled_out(page.text) for page in pages])
    scanned = [number for number, page in enumerate(pages, 1) if page.scanned]
    metadata = {"scanned_pages": scanned} if scanned else {}
    return ParsedDocument(PAGE_BREAK.join(texts), "pdf", title, metadata=metadata)


def _open(data: bytes) -> pdfium.PdfDocument:
    # PDFium would open some truncated files, and give their lost pages as blank.
    _, end_mark, rest = data.rpartition(b"%%EOF")
    if not end_mark or b" obj" in rest:
        raise InputError(_DAMAGED)
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("The PDF is encrypted and needs a password. Save a copy without one.") from None
        raise InputError(_DAMAGED) from None
    document.init_forms()
    return document


def _read_page(document: pdfium.PdfDocument, index: int) -> _Page:
    if document.formenv:
        # What was typed into a form becomes part of the page, once that is loaded again.
        with closing(document[index]) as page:
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(document[index]) as page:
        directions = [reading_order(fragments) for fragments in read_fragments(page)]
        text = "\n\n".join(map(paragraphs, directions))
        scanned = len(text) <= MAX_STAMP_CHARACTERS and _is_picture(page)
    return _Page(text, scanned, _heading(list(map(joined, directions[0]))) if text and not index else None)


def _is_picture(page: pdfium.PdfPage) -> bool:
    boxes = [image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    covered: float = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _refuse_unreadable(pages: list[_Page]) -> None:
    text = "".join(page.text for page in pages if not page.scanned)
    if not text.strip():
        raise InputError(
            "The PDF has no text: its pages are scanned pictures, drawings or blank. Run it through OCR, "
            "or add it to `exclude`."
        )
    if count_meaningless(text) > MAX_MEANINGLESS_SHARE * len(text):
        raise InputError(
            "The PDF's fonts do not say which letters they draw, so its text would be garbled. Save it again "
            "from the program that made it, or run it through OCR."
        )


def _stated_title(document: pdfium.PdfDocument) -> str | None:
    try:
        return stated_title(document.get_metadata_value("Title"))
    except UnicodeError:
        return None


def _heading(lines: list[Fragment]) -> str | None:
    """The largest of the first lines, if it stands out from the rest."""
    worded = [line for line in lines if sum(map(str.isalpha, line.text)) > 2]
    largest = max(worded[:10], key=lambda line: round(line.height), default=None)
    if not largest or largest.height < 1.2 * median(line.height for line in worded):
        return None
    start = worded.index(largest)
    heading = takewhile(lambda line: abs(line.height - largest.height) < 1, worded[start : start + 3])
    return one_line(spelled_out(" ".join(line.text for line in heading))) or None
