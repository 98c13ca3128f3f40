"""Reads a page as fragments: words that are drawn one after another, close together, on one line."""

import math
import re
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_assets.formats.documents.characters import storable

# PDFium gives this code for a hyphen at the end of a line, and no line break after it.
_LINE_END_HYPHEN = "\x02"
_WORD = re.compile(rf"[^ \t\r\n\0\xa0{_LINE_END_HYPHEN}]+{_LINE_END_HYPHEN}?")
RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\ufb1d-\ufdcf\ufe70-\ufefc]+")
_NOTE_MARK = re.compile(r"(?<=[^\W\d]{3})(?=\d\d?\W*$)|(?:(?<=^\d)|(?<=^\d\d))(?=[A-Z][a-z])")


class Fragment(NamedTuple):
    """Measured with the text upright: `top` is less than `bottom`."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def length(self) -> int:
        """In bytes, so that a Chinese character counts for about as much as a short word."""
        return len(self.text.encode())

    def is_level_with(self, other: "Fragment") -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return overlap >= min(self.height, other.height) / 2


def joined(fragments: list[Fragment]) -> Fragment:
    """As high as its longest part, so that a footnote mark or a large initial does not count."""
    texts, lefts, _, rights, _ = zip(*fragments, strict=True)
    longest = max(fragments, key=lambda fragment: len(fragment.text))
    return Fragment(" ".join(texts), min(lefts), longest.top, max(rights), longest.bottom)


def read_fragments(page: pdfium.PdfPage) -> list[list[Fragment]]:
    """One list for each direction of writing, the most used first, each in the order of drawing."""
    directions: dict[int, list[list[Fragment]]] = {}
    with closing(page.get_textpage()) as characters:
        for turns, word in _words(characters.raw):
            groups = directions.setdefault(turns, [])
            if groups and _adjoins(groups[-1][-1], word):
                groups[-1].append(word)
            else:
                groups.append([word])
    by_use = sorted(directions.values(), key=lambda groups: -sum(map(len, groups)))
    return [[joined(words) for words in groups] for groups in by_use]


def _adjoins(before: Fragment, word: Fragment) -> bool:
    gap = max(word.left - before.right, before.left - word.right)
    return gap < 0.8 * max(before.height, word.height) and word.is_level_with(before)


def _words(characters: object) -> Iterator[tuple[int, Fragment]]:
    """Each word with the quarter turns by which it is rotated."""
    codes = (raw.FPDFText_GetUnicode(characters, i) for i in range(raw.FPDFText_CountChars(characters)))
    text = "".join([chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes])
    box = raw.FS_RECTF()

    def placed(start: int, end: int, turns: int) -> Fragment:
        raw.FPDFText_GetLooseCharBox(characters, start, box)
        left, top, right, bottom = box.left, -box.top, box.right, -box.bottom
        for _ in range(turns):
            left, top, right, bottom = top, -right, bottom, -left
        return Fragment(text[start:end], left, top, right, bottom)

    for match in _WORD.finditer(text):
        start, end = match.span()
        turns = round(raw.FPDFText_GetCharAngle(characters, start) / (math.pi / 2)) % 4
        first, last = placed(start, end, turns), placed(end - 1, end, turns)
        word = storable(first.text) or "\ufffd"
        if first.left < last.left and RIGHT_TO_LEFT.fullmatch(word):
            word = word[::-1]  # PDFium gave its letters as they stand on the page.
        if abs(first.height - last.height) > 0.15 * max(first.height, last.height):
            word = _NOTE_MARK.sub(" ", word)
        if word[-1] == _LINE_END_HYPHEN:
            word = word[:-1] + "-"
        left, right = min(first.left, last.left), max(first.right, last.right)
        yield turns, Fragment(word, left, first.top, right, first.bottom)
