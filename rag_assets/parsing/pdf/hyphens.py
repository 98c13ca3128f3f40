"""Decides whether a hyphen at a line's end belongs to its word, by how the document spells it elsewhere."""

import re
from collections import Counter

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
    for page in pages:
        unbroken = _BROKEN.sub(" ", page).lower()
        words.update(_WORD.findall(unbroken))
        compounds.update(_COMPOUND.findall(unbroken))
    known = {pair: _known_joint(*pair, words, compounds) for pair in broken}
    # Many programs never hyphenate, and break lines only at the hyphens that were typed.
    votes = Counter(known.values())
    usual = "-" if votes["-"] >= 3 and not votes[""] else ""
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
