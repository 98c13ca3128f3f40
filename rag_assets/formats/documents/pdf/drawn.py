"""Reads the text and the lines that a PDF draws on a page."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium

from rag_assets.formats.documents.pdf.annotations import Field, read_annotations
from rag_assets.formats.documents.pdf.cancelled import (
    struck_letters,
    with_corrections,
    without_letters,
    without_watermarks,
)
from rag_assets.formats.documents.pdf.forms import filled_in
from rag_assets.formats.documents.pdf.fragments import fragments_of
from rag_assets.formats.documents.pdf.layers import without_hidden_layers
from rag_assets.formats.documents.pdf.objects import drawn_objects
from rag_assets.formats.documents.pdf.page import Box, Fragment, Page
from rag_assets.formats.documents.pdf.rules import read_strokes, rules_of
from rag_assets.formats.documents.pdf.unseen import unseen_letters
from rag_assets.formats.documents.pdf.words import Characters, Word


def read_page(page: pdfium.PdfPage) -> Page:
    left, bottom, right, top = page.get_bbox()
    box = Box(left, -top, right, -bottom)
    fields, strokes = read_annotations(page)
    objects = without_hidden_layers(page, drawn_objects(page))
    with closing(page.get_textpage()) as text_page:
        characters = Characters(text_page)
        words = _visible(characters.words(), box)
        covered, blank = unseen_letters(words, page, objects, characters)
        words = without_watermarks([word for word in without_letters(words, blank, characters) if word.text])
        directions = [turns for turns, _ in Counter(word.style.turns for word in words).most_common()]
        turns = directions[0] if directions else 0
        strokes += read_strokes(objects) if words else []
        rules = rules_of(stroke.turned(turns) for stroke in strokes)
        upright = [word for word in words if word.style.turns == turns]
        gone = covered.union(struck_letters(upright, rules.horizontal, characters))
        words = with_corrections(without_letters(words, gone, characters), covered)
        fragments = fragments_of([w for w in words if w.style.turns == turns], rules.vertical, characters)
        sideways = list(_sideways(words, directions, characters))
    if fields:
        fragments = filled_in(fragments, [Field(value, place.turned(turns)) for value, place in fields])
    return Page(box.turned(turns), fragments, rules, sideways)


def _visible(words: list[Word], page: Box) -> list[Word]:
    """A page that was cropped, as from a spread, still holds the text that was cut off."""
    boxes = [page.turned(turns) for turns in range(4)]
    return [
        word
        for word in words
        if (box := boxes[word.style.turns]).left < word.right
        and word.left < box.right
        and box.top < word.baseline < box.bottom + word.style.size
    ]


def _sideways(words: list[Word], directions: list[int], characters: Characters) -> Iterator[Fragment]:
    for turns in directions[1:]:
        for fragment in fragments_of([word for word in words if word.style.turns == turns], [], characters):
            yield Fragment(fragment.text, *Box(*fragment[1:5]).turned(directions[0] - turns), fragment.order)
