"""Decides whether a hyphen at a line's end belongs to its word, by how the document spells it elsewhere."""

import re

# Stands for the end of a line after a hyphen. It is a noncharacter, so no text has it.
BREAK = "\ufdd0"

_BROKEN = re.compile(rf"(?<!\w)(\w++)[-‐]{BREAK}(\w++)")
_WORD = re.compile(r"\w+")
_COMPOUND = re.compile(r"(?<!\w)(?=(\w++)[-‐](\w++))")
_CONJUNCTIONS = ("and", "or", "und", "oder", "ou")


def mend_hyphens(pages: list[str]) -> list[str]:
    pages = [page.replace(f"\xad{BREAK}", "") for page in pages]
    broken = {pair for page in pages if BREAK in page for pair in _BROKEN.findall(page)}
    joints = _joints(broken, pages) if broken else {}
    return [
        _BROKEN.sub(lambda match: match[1] + joints[match[1], match[2]] + match[2], page).replace(BREAK, "")
        for page in pages
    ]


def _joints(broken: set[tuple[str, str]], pages: list[str]) -> dict[tuple[str, str], str]:
    words: set[str] = set()
    compounds: set[tuple[str, str]] = set()
    word_count = 0
    for page in pages:
        unbroken = _BROKEN.sub(" ", page).lower()
        words.update(found := _WORD.findall(unbroken))
        word_count += len(found)
        compounds.update(_COMPOUND.findall(unbroken))
    known = {pair: _known_joint(*pair, words, compounds) for pair in broken}
    # Many programs never hyphenate, and break a line only at a hyphen that was typed. A text shows this if
    # it is long enough, has few breaks, and has no broken word that is whole elsewhere.
    typed = word_count >= max(500, 150 * len(broken)) and "" not in known.values()
    usual = "-" if typed else ""
    return {pair: usual if joint is None else joint for pair, joint in known.items()}


def _known_joint(start: str, end: str, words: set[str], compounds: set[tuple[str, str]]) -> str | None:
    lower_start, lower_end = start.lower(), end.lower()
    if (lower_start, lower_end) in compounds:
        return "-"
    if lower_start + lower_end in words:
        return ""
    if end in _CONJUNCTIONS and lower_start in words:
        return "- "
    if not (start + end).isalpha() or len(start) == 1 or start[-1].isupper() != end[0].isupper():
        return "-"
    return "-" if min(len(start), len(end)) > 3 and {lower_start, lower_end} <= words else None
