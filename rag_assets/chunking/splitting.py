"""Ways to split a stretch of text that is too long, from the gentlest to the harshest."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from zlib import crc32

Span = tuple[int, int]
# Takes the text, a span of it and the length to aim for. The spans given back leave out only white space.
Splitter = Callable[[str, int, int, int], Iterable[Span]]

_SENTENCE_GAP = re.compile(r"""[.!?…।؟]["'”’)\]*_]{0,3}(\s++)(?![a-z])|[。！？][”’」』）]{0,3}+(\s*+)""")
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|\d{1,2}(?<![^\n]\d)|Mrs?|Ms|Dr|Sra?|Prof|Fig|No|vs|al|e\.g|i\.e)\Z")
_LINE_GAP = re.compile(r"\n(?>[^\S\n]*+\n)*+")
_BLANK_LINES = re.compile(r"\n(?>[^\S\n]*+\n)++")
_SPACE = re.compile(r"\s+")
_PUNCTUATION = re.compile(r"[^\w\s]")


def at_blank_lines(text: str, start: int, end: int, _length: int) -> Iterator[Span]:
    return _between(text, start, end, (gap.span() for gap in _BLANK_LINES.finditer(text, start, end)))


def at_lines(text: str, start: int, end: int, _length: int) -> Iterator[Span]:
    return _between(text, start, end, (gap.span() for gap in _LINE_GAP.finditer(text, start, end)))


def at_sentences(text: str, start: int, end: int, _length: int) -> Iterator[Span]:
    gaps = (
        gap.span(gap.lastindex or 0)
        for gap in _SENTENCE_GAP.finditer(text, start, end)
        if not (gap[0][0] == "." and _ABBREVIATION.search(text, max(start, gap.start() - 5), gap.start()))
    )
    return _between(text, start, end, gaps)


def at_spaces(text: str, start: int, end: int, length: int) -> Iterator[Span]:
    return _between(text, start, end, _chosen_spaces(text, start, end, length))


def within_words(text: str, start: int, end: int, length: int) -> Iterator[Span]:
    return _between(text, start, end, ((cut, cut) for cut in _forced_cuts(text, start, end, length)))


def halves(text: str, start: int, end: int) -> list[Span]:
    spans = list(at_spaces(text, start, end, (end - start) // 2))
    middle = (start + end) // 2
    return spans if len(spans) > 1 else list(_between(text, start, end, [(middle, middle)]))


def _between(text: str, start: int, end: int, gaps: Iterable[Span]) -> Iterator[Span]:
    for gap_start, gap_end in [*gaps, (end, end)]:
        if kept := len(text[start:gap_start].rstrip()):
            yield start, start + kept
        start = gap_end


def _chosen_spaces(text: str, start: int, end: int, length: int) -> Iterator[Span]:
    """The choice rests on the words that follow a space, so cuts fall back in step after an edit."""
    while end - start > length:
        near = _SPACE.finditer(text, start + length // 2, start + length)
        chosen = max(near, key=lambda gap: fingerprint(text, gap.end()), default=None)
        gap = _SPACE.search(text, chosen.start() if chosen else start, end)
        if not gap:
            return
        yield gap.span()
        start = gap.end()


def _forced_cuts(text: str, start: int, end: int, length: int) -> Iterator[int]:
    while end - start > length:
        cut = start + min(length, (end - start) // 2)
        if marks := list(_PUNCTUATION.finditer(text, (start + cut) // 2, cut)):
            cut = max(marks, key=lambda mark: fingerprint(text, mark.end())).end()
        if cut - 1 > start and unicodedata.category(text[cut]).startswith("M"):
            cut -= 1
        yield cut
        start = cut


def fingerprint(text: str, position: int) -> int:
    """Ranks a possible cut by the few characters after it, which most edits leave alone."""
    return crc32(text[position : position + 16].encode("utf-8", "surrogatepass"))
