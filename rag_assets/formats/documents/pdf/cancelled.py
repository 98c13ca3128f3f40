"""Leaves out the words that a reader would not take as text: struck out, or watermarks."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from statistics import median

from rag_assets.formats.documents.pdf.page import Rule
from rag_assets.formats.documents.pdf.words import Characters, Word

MIN_TILES = 3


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


def struck_letters(words: list[Word], horizontal: list[Rule], characters: Characters) -> Iterator[int]:
    crossed: defaultdict[Rule, list[Word]] = defaultdict(list)
    heights = [rule.at for rule in horizontal]
    for word in words if horizontal else []:
        top, bottom = (word.baseline - share * word.style.size for share in (0.5, 0.15))
        for rule in horizontal[bisect(heights, top) : bisect(heights, bottom)]:
            if rule.start < word.right and word.left < rule.end:
                crossed[rule].append(word)
    for rule, under in crossed.items():
        for word in under if _strikes_out(rule, under) else []:
            for letter in characters.letters(word):
                if rule.start <= (letter.left + letter.right) / 2 <= rule.end:
                    yield letter.start


def _strikes_out(rule: Rule, words: list[Word]) -> bool:
    """It starts and ends with the words, as a chart's grid line or a table's border does not."""
    slack = words[0].style.size
    covered = sum(min(word.right, rule.end) - max(word.left, rule.start) for word in words)
    left, right = min(word.left for word in words), max(word.right for word in words)
    return left - slack < rule.start and rule.end < right + slack and covered > (rule.end - rule.start) / 2


def without_letters(words: list[Word], letters: set[int], characters: Characters) -> list[Word]:
    """What is taken out stays as a word with no text, so that it leaves no gap in its line."""
    if not letters:
        return words
    parts = []
    for word in words:
        for is_gone, run in groupby(range(word.start, word.end), letters.__contains__):
            indexes = list(run)
            is_whole = len(indexes) == word.end - word.start
            part = word if is_whole else characters.word(indexes[0], indexes[-1] + 1, word.style)
            parts.append(part._replace(text="") if is_gone else part)
    return parts


def with_corrections(words: list[Word], covered: set[int]) -> list[Word]:
    """What was typed over a covered part of a line is drawn last, and is read in that part's place."""
    places: dict[int, int] = {}
    for _, on_a_line in groupby(words if covered else [], lambda word: word.baseline):
        line = list(on_a_line)
        for gap in [word for word in line if word.start in covered] if any(w.text for w in line) else []:
            typed = (w for w in words if w.text and w.start > gap.start and gap.box.holds(*w.box.centre))
            places |= {word.start: gap.start for word in typed}
    replaced = set(places.values())
    kept = [word for word in words if word.start not in replaced]
    return sorted(kept, key=lambda word: places.get(word.start, word.start))
