"""What a damaged text looks like beside the one that it replaces."""

import re
from collections import Counter
from collections.abc import Sequence

from rag_assets.ledger.moves import comparable_lengths, sample_of
from rag_assets.store.queries.damage import Edit, Rewrite

# What no writer types: replacement marks, control and private characters, and UTF-8 that was read as Latin-1.
JUNK = re.compile(
    "[\ufffd\x01-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff]|[ÂÃÐÑ][\xa0-\xbf\u0152-\u02dc\u2013-\u2122]|â€"
)
LEAST_JUNK = 0.02
# Letters in one case, with no more than punctuation around them.
PLAIN_WORD = re.compile(r"[^\w\ufffd]{0,3}([^\W\d_]{1,30})(?:['’-][^\W\d_]+)*[^\w\ufffd]{0,3}")
# Scripts with no spaces, or whose vowels are marks and no letters.
OTHER_SCRIPTS = re.compile("[\u0590-\u109f\u1780-\u17ff\u3040-\u9fff]")
# An edit that keeps this much of its lines, or of its pairs of words, has not become like any other text.
MOSTLY = 0.7
HALF = 0.5
NEXT_TO_NOTHING = 0.1
MOST_CANDIDATES = 3


def is_slight(edit: Edit) -> bool:
    """Far quicker to tell than the signs, and true of most edits."""
    kept = sum(map(len, set(edit.before.split("\n")) & set(edit.after.split("\n"))))
    return kept >= MOSTLY * max(len(edit.before), len(edit.after)) and "\ufffd" not in edit.after


def is_cut(edit: Edit) -> bool:
    return 3 * edit.length_after <= edit.length_before


def is_noise(edit: Edit) -> bool:
    junk = _junk(edit.after)
    if junk >= LEAST_JUNK and junk > 4 * _junk(edit.before):
        return True
    return (legible := _legible(edit.after)) < 0.25 and _legible(edit.before) >= 0.4 + legible


def as_rewrite(edit: Edit) -> Rewrite | None:
    new, old = sample_of(edit.after), sample_of(edit.before)
    return Rewrite(edit.logical_id, new, old) if new and _shared(new, old) < MOSTLY else None


def are_alike(first: Sequence[int], second: Sequence[int]) -> bool:
    return _shared(first, second) >= HALF


def grown_alike(rewrites: Sequence[Rewrite]) -> set[str]:
    """The groups of those that are now alike, unless all of a group were before. Each is compared with a few groups."""
    group_with: dict[int, int] = {}
    groups: list[list[Rewrite]] = []
    for rewrite in rewrites:
        votes = Counter(group_with[value] for value in rewrite.sample if value in group_with)
        likely = (groups[number] for number, _ in votes.most_common(MOST_CANDIDATES))
        if group := next((group for group in likely if are_alike(group[0].sample, rewrite.sample)), None):
            group.append(rewrite)
        else:
            group_with |= dict.fromkeys(rewrite.sample, len(groups))
            groups.append([rewrite])
    grown = (group for group in groups if any(_were_different(group[0], other) for other in group[1:]))
    return {rewrite.logical_id for group in grown for rewrite in group}


def _were_different(first: Rewrite, second: Rewrite) -> bool:
    """Pages from one template were, if nothing is left of them and what told them apart has halved."""
    if (before := _shared(first.former_sample, second.former_sample)) < HALF:
        return True
    is_replaced = all(_shared(one.sample, one.former_sample) < NEXT_TO_NOTHING for one in (first, second))
    return is_replaced and 1 - _shared(first.sample, second.sample) < HALF * (1 - before)


def _shared(first: Sequence[int], second: Sequence[int]) -> float:
    """The smaller of the shares that each has of the other."""
    return len(set(first).intersection(second)) / max(*comparable_lengths(first, second), 1)


def _junk(text: str) -> float:
    return sum(map(len, JUNK.findall(text))) / max(len(text), 1)


def _legible(text: str) -> float:
    """The share of the text that is in words."""
    tokens = text.split()
    return sum(len(token) for token in tokens if _is_word(token)) / max(sum(map(len, tokens)), 1)


def _is_word(token: str) -> bool:
    if plain := PLAIN_WORD.fullmatch(token):
        return plain[1].isupper() or plain[1][1:] == plain[1][1:].lower()
    return bool(OTHER_SCRIPTS.search(token)) and not JUNK.search(token)
