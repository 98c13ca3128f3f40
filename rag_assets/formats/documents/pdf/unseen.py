"""Finds the letters that nobody can see: covered by something, or in the colour of their background.

Bounds only tell what to look at. A shape may be a frame, be clipped or let light through, so it is painted.
Text itself never is, since that would depend on the machine's fonts.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from rag_assets.formats.documents.pdf.page import Box
from rag_assets.formats.documents.pdf.paint import Colour, Mark, Painter, Pixels
from rag_assets.formats.documents.pdf.words import Characters, Word

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
# From 0 to 255: colours this close look the same, and so do all that are this dark.
SAME_COLOUR, DARK = 8, 56
# A letter cannot be read if this much of it is lost.
HIDDEN_SHARE = 0.8
# As shares of the font's size: the height of a letter's body, and the least that could hide one.
BODY, THINNEST_COVER = 0.6, 0.2
# PDFium gives a text once if it is drawn again within this many pieces, as over its own shadow.
REPEAT_DISTANCE = 5


class Unseen(NamedTuple):
    """The indexes of covered letters, and of those that are white on white."""

    covered: set[int]
    blank: set[int]


class _Question(NamedTuple):
    """Where do these marks show this colour? With no colour: where do they let nothing through?"""

    # Empty for all but text.
    marks: tuple[int, ...]
    colour: Colour | None


def unseen_letters(words: list[Word], page: pdfium.PdfPage, characters: Characters) -> Unseen:
    unseen = Unseen(set(), set())
    with Painter(page) as painter:
        graphics = [number for number, mark in enumerate(painter.marks) if mark.kind != "text"]
        if not (graphics or any(_is_like(mark.colour, WHITE) for mark in painter.marks)):
            return unseen
        for (marks, colour), suspects in _questions(words, painter.marks, graphics, characters).items():
            area = painter.area_of([_body(word) for word in suspects])
            on_white = painter.paint(marks or graphics, area)
            lost = _matches(on_white, np.array(colour) if colour else painter.paint(marks, area, paper=0))
            for word in suspects:
                share = _share(lost, area, word)
                if colour == WHITE:
                    unseen.blank.update(range(word.start, word.end) if share == 1 else [])
                elif share:
                    letters = characters.letters(word)
                    unseen.covered.update(x.start for x in letters if _share(lost, area, x) >= HIDDEN_SHARE)
    return unseen


def _questions(
    words: list[Word], marks: list[Mark], graphics: list[int], characters: Characters
) -> dict[_Question, list[Word]]:
    """What would have to be painted to see whether each word is hidden. For most, nothing."""
    pieces = [piece for word in words for piece in _by_object(word, characters)]
    order = _order_of_texts(marks, {address for address, _ in pieces})
    numbers = np.array(graphics, int)
    boxes = np.array([marks[number].box for number in graphics]).reshape(-1, 4)
    questions = defaultdict(list)
    for address, word in pieces:
        if (own := order.get(address)) is None:
            continue
        body, ink = _body(word), marks[own].colour
        overlap = np.minimum(boxes[:, 2:], body[2:]) - np.maximum(boxes[:, :2], body[:2])
        near = numbers[(overlap >= THINNEST_COVER * word.style.size).all(axis=1)].tolist()
        for kind, colour in (("solid", None), ("tint", BLACK)):
            if over := tuple(number for number in near if number > own and marks[number].kind == kind):
                questions[_Question(over, colour)].append(word)
        if _is_like(ink, WHITE):
            questions[_Question((), WHITE)].append(word)
        elif any(_is_like(marks[number].colour, ink) for number in near):
            questions[_Question((), ink)].append(word)
    return questions


def _by_object(word: Word, characters: Characters) -> Iterator[tuple[bytes, Word]]:
    if (address := characters.drawn_by(word.start)) == characters.drawn_by(word.end - 1):
        yield address, word
        return
    for address, run in groupby(range(word.start, word.end), characters.drawn_by):
        indexes = list(run)
        yield address, characters.word(indexes[0], indexes[-1] + 1, word.style)


def _order_of_texts(marks: list[Mark], with_words: set[bytes]) -> dict[bytes, int]:
    """The number of the mark that draws each text for the last time."""
    texts = [(number, mark) for number, mark in enumerate(marks) if mark.kind == "text"]
    order = {mark.address: number for number, mark in texts}
    for place, (number, mark) in enumerate(texts):
        for _, first in [] if mark.address in with_words else texts[max(place - REPEAT_DISTANCE, 0) : place]:
            shifts = [abs(edge - other) for edge, other in zip(mark.box, first.box, strict=True)]
            if max(shifts) < (mark.box.bottom - mark.box.top) / 2:
                order[first.address] = number
    return order


def _body(word: Word) -> Box:
    top = word.baseline - BODY * word.style.size
    return Box(word.left, top, word.right, word.baseline).turned(-word.style.turns)


def _share(pixels: NDArray[np.bool_], area: Box, word: Word) -> float:
    """Of the word's body. `pixels` are a picture of the area."""
    (height, width), body = pixels.shape, _body(word)
    rows = _slice(body.top - area.top, body.bottom - area.top, height / max(area.bottom - area.top, 0.1))
    columns = _slice(body.left - area.left, body.right - area.left, width / max(area.right - area.left, 0.1))
    inside = pixels[rows, columns]
    return float(inside.mean()) if inside.size else 0


def _slice(start: float, end: float, scale: float) -> slice:
    first = max(round(start * scale), 0)
    return slice(first, max(round(end * scale), first + 1))


def _matches(pixels: Pixels, other: Pixels) -> NDArray[np.bool_]:
    return np.asarray((abs(np.maximum(pixels, DARK) - np.maximum(other, DARK)) <= SAME_COLOUR).all(axis=2))


def _is_like(colour: Colour | None, other: Colour | None) -> bool:
    if not (colour and other):
        return False
    return all(abs(max(a, DARK) - max(b, DARK)) <= SAME_COLOUR for a, b in zip(colour, other, strict=True))
