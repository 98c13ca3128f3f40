"""What is on a page. Everything is measured with the text upright: `top` is less than `bottom`."""

import re
from bisect import bisect
from collections.abc import Iterable
from statistics import median_low
from typing import NamedTuple

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\ufb1d-\ufdcf\ufe70-\ufefc]+")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def turned(self, quarters: int) -> "Box":
        left, top, right, bottom = self
        for _ in range(quarters % 4):
            left, top, right, bottom = top, -right, bottom, -left
        return Box(left, top, right, bottom)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


class Rule(NamedTuple):
    """A straight line. A horizontal one is `at` a height, and has its `start` on the left."""

    at: float
    start: float
    end: float


class Rules(NamedTuple):
    """Each list is sorted."""

    horizontal: list[Rule]
    vertical: list[Rule]


class Fragment(NamedTuple):
    """Words that stand close together on one line. `order` is their place in the order of drawing."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    order: int = 0
    bold: bool = False
    monospaced: bool = False

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def length(self) -> int:
        """In bytes, so that a Chinese character counts for about as much as a short word."""
        return len(self.text.encode())

    def is_level_with(self, other: "Fragment") -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return overlap >= min(self.bottom - self.top, other.bottom - other.top) / 2


Line = list[Fragment]


class Page(NamedTuple):
    """`sideways` has the text that runs in another direction than most, one fragment to a line."""

    box: Box
    fragments: list[Fragment]
    rules: Rules
    sideways: list[Fragment]


def joined(fragments: Line) -> Fragment:
    """As high as its longest part, so that a footnote mark or a large initial does not count."""
    if len(fragments) == 1:
        return fragments[0]
    texts, lefts, _, rights, _, orders, bolds, monospaced = zip(*fragments, strict=True)
    longest = max(fragments, key=lambda fragment: len(fragment.text))
    box = Box(min(lefts), longest.top, max(rights), longest.bottom)
    return Fragment(" ".join(texts), *box, min(orders), all(bolds), all(monospaced))


def lines_of(fragments: Iterable[Fragment]) -> list[Line]:
    """From top to bottom, each from left to right."""
    lines: list[Line] = []
    for fragment in sorted(fragments, key=lambda fragment: fragment.top + fragment.bottom):
        if lines and fragment.is_level_with(lines[-1][0]):
            lines[-1].append(fragment)
        else:
            lines.append([fragment])
    return [sorted(line, key=lambda fragment: fragment.left) for line in lines]


def gap_between(upper: Line, lower: Line) -> float:
    return min(fragment.top for fragment in lower) - max(fragment.bottom for fragment in upper)


def rules_between(upper: Line, lower: Line, horizontal: list[Rule]) -> list[Rule]:
    return horizontal[bisect(horizontal, (upper[0].middle,)) : bisect(horizontal, (lower[0].middle,))]


def usual_height(fragments: Iterable[Fragment]) -> float:
    """That of the body text, in which most characters are set."""
    return median_low([f.height for f in fragments for _ in range(1 + len(f.text) // 10)] or [0.0])


def reads_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * sum(map(len, RIGHT_TO_LEFT.findall(text))) > sum(map(str.isalpha, text))


def may_continue(text: str) -> bool:
    """Whether it starts as the middle of a sentence does."""
    return text[:1].isalpha() and not text[0].isupper()
