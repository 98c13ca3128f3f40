"""Leaves out the words that a reader would not take as text: struck out, unseen, watermarks."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from ctypes import c_int, c_uint
from itertools import groupby
from statistics import median

import pypdfium2 as pdfium
from pypdfium2 import raw

from rag_assets.formats.documents.pdf.page import Box, Rule
from rag_assets.formats.documents.pdf.words import Characters, Word

MIN_TILES = 3


def without_white_on_white(words: list[Word], page: pdfium.PdfPage) -> list[Word]:
    if not any(word.style.white for word in words):
        return words
    bounds = (drawn.get_bounds() for drawn in page.get_objects(max_depth=1) if _may_be_background(drawn))
    backgrounds = [Box(left, -top, right, -bottom) for left, bottom, right, top in bounds]

    def is_seen(word: Word) -> bool:
        left, top, right, bottom = word.box.turned(-word.style.turns)
        return any(box.holds((left + right) / 2, (top + bottom) / 2) for box in backgrounds)

    return [word for word in words if not word.style.white or is_seen(word)]


def _may_be_background(drawn: pdfium.PdfObject) -> bool:
    if drawn.type != raw.FPDF_PAGEOBJ_PATH:
        return bool(drawn.type != raw.FPDF_PAGEOBJ_TEXT)
    red, green, blue, stroked = c_uint(), c_uint(), c_uint(), c_int()
    raw.FPDFPageObj_GetFillColor(drawn, red, green, blue, c_uint())
    raw.FPDFPath_GetDrawMode(drawn, c_int(), stroked)
    return bool(stroked.value) or min(red.value, green.value, blue.value) < 255


def without_watermarks(words: list[Word]) -> list[Word]:
    """A watermark is large or tiled, and either diagonal or pale and laid over other text."""
    suspects = [word for word in words if word.style.diagonal or word.style.pale]
    plain = [word for word in words if not (word.style.diagonal or word.style.pale)]
    usual_size = median([word.style.size for word in plain] or [10])
    marks = {word.style for word in words if word.style.stamped}
    repeats = Counter((word.style, word.text) for word in suspects)
    for style, uses in Counter(word.style for word in suspects).items():
        repeated = sum(
            n for (used, text), n in repeats.items() if used == style and n >= MIN_TILES and text[1:]
        )
        conspicuous = style.size >= 2 * usual_size or repeated > 0.7 * uses
        if style.diagonal:
            if conspicuous or style.pale:
                marks.add(style)
        elif conspicuous and any(_covers(word, plain) for word in suspects[:50] if word.style == style):
            marks.add(style)
    return [word for word in words if word.style not in marks] if marks else words


def _covers(word: Word, others: list[Word]) -> bool:
    box = word.box._replace(top=word.baseline - 0.7 * word.style.size, bottom=word.baseline)
    return any(box.holds((other.left + other.right) / 2, other.baseline) for other in others)


def without_struck_out(words: list[Word], horizontal: list[Rule], characters: Characters) -> list[Word]:
    crossed: defaultdict[Rule, list[Word]] = defaultdict(list)
    heights = [rule.at for rule in horizontal]
    for word in words if horizontal else []:
        top, bottom = (word.baseline - share * word.style.size for share in (0.5, 0.15))
        for rule in horizontal[bisect(heights, top) : bisect(heights, bottom)]:
            if rule.start < word.right and word.left < rule.end:
                crossed[rule].append(word)
    strokes: defaultdict[Word, list[Rule]] = defaultdict(list)
    for rule, under in crossed.items():
        for word in under if _strikes_out(rule, under) else []:
            strokes[word].append(rule)
    if not strokes:
        return words
    return [part for word in words for part in _remains(word, strokes.get(word, []), characters)]


def _strikes_out(rule: Rule, words: list[Word]) -> bool:
    """It starts and ends with the words, as a chart's grid line or a table's border does not."""
    slack = words[0].style.size
    covered = sum(min(word.right, rule.end) - max(word.left, rule.start) for word in words)
    left, right = min(word.left for word in words), max(word.right for word in words)
    return left - slack < rule.start and rule.end < right + slack and covered > (rule.end - rule.start) / 2


def _remains(word: Word, strokes: list[Rule], characters: Characters) -> Iterator[Word]:
    """A struck-out part stays as a word with no text, so that it leaves no gap in its line."""

    def is_struck(index: int) -> bool:
        letter = characters.word(index, index + 1, word.style)
        return any(rule.start <= (letter.left + letter.right) / 2 <= rule.end for rule in strokes)

    if not strokes:
        yield word
        return
    for struck, run in groupby(range(word.start, word.end), is_struck):
        indexes = list(run)
        part = characters.word(indexes[0], indexes[-1] + 1, word.style)
        yield part._replace(text="") if struck else part
