"""Finds which documents that left are the ones that arrived, moved and edited at once.

A text is compared by its pairs of adjacent words. A pair counts for less the more documents hold it, so a shared
template or footer does not make two documents alike.
"""

import re
from array import array
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from itertools import accumulate, chain, pairwise
from typing import NamedTuple
from zlib import crc32

from rag_assets.store.queries.identity import Text

# Scripts that put no space between words are taken a character at a time.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
WORD = re.compile(f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+")
# A long text is stood for by the pairs with the smallest hashes, which are a fair sample of it.
SAMPLE_SIZE = 256
LARGEST_HASH = 2**32
LEAST_LIKENESS = 0.5
LEAST_SHARED = 8
# The file's name is evidence too.
LEAST_SHARED_UNDER_ONE_NAME = 3
# These two bound the work for each document.
MOST_HOLDERS = 20
MOST_CANDIDATES = 5


class Sample(NamedTuple):
    id: str
    name: str
    hashes: "array[int]"
    # What the first n hashes count for together.
    weights: "array[float]"


def pair_moved_texts(
    leaving: Iterable[Text], arriving: Iterable[Text], staying: Iterable[Text]
) -> dict[str, str]:
    """The id of the arriving text for each leaving one that has a match. `staying` shows what is common."""
    old, new = list(map(_sample, leaving)), list(map(_sample, arriving))
    holders = (_count(old) | _count(new)) + _count(map(_sample, staying))
    index = defaultdict(list)
    for number, sample in enumerate(old):
        for value in sample.hashes:
            index[value].append(number)
    telling = {value: numbers for value, numbers in index.items() if len(numbers) <= MOST_HOLDERS}
    for sample in old + new:
        sample.weights.extend(accumulate((1 / holders[value] for value in sample.hashes), initial=0))
    matches = []
    for sample in new:
        votes = Counter(chain.from_iterable(filter(None, map(telling.get, sample.hashes))))
        for number, _ in votes.most_common(MOST_CANDIDATES):
            if (likeness := _likeness(old[number], sample, holders)) >= LEAST_LIKENESS:
                matches.append((-likeness, old[number].name != sample.name, old[number].id, sample.id))
    pairs: dict[str, str] = {}
    taken = set()
    for _, _, old_id, new_id in sorted(matches):
        if old_id not in pairs and new_id not in taken:
            pairs[old_id] = new_id
            taken.add(new_id)
    return pairs


def sample_of(text: str) -> list[int]:
    pairs = set(pairwise(WORD.findall(text.casefold())))
    return nsmallest(SAMPLE_SIZE, {crc32(f"{first} {second}".encode()) for first, second in pairs})


def comparable_lengths(*samples: Sequence[int]) -> list[int]:
    """How much of each sample all of them cover. A full one has all of its text's hashes up to its last."""
    limit = min(sample[-1] if len(sample) == SAMPLE_SIZE else LARGEST_HASH for sample in samples)
    return [bisect(sample, limit) for sample in samples]


def _sample(text: Text) -> Sample:
    name = text.path.rpartition("/")[2].casefold()
    return Sample(text.id, name, array("I", sample_of(text.content)), array("d"))


def _count(samples: Iterable[Sample]) -> Counter[int]:
    return Counter(chain.from_iterable(sample.hashes for sample in samples))


def _likeness(old: Sample, new: Sample, holders: Counter[int]) -> float:
    """Dice's coefficient, from 0 to 1, over the hashes that both samples cover."""
    shared = set(old.hashes).intersection(new.hashes)
    if len(shared) < (LEAST_SHARED_UNDER_ONE_NAME if old.name == new.name else LEAST_SHARED):
        return 0
    before, after = comparable_lengths(old.hashes, new.hashes)
    return 2 * sum(1 / holders[value] for value in shared) / (old.weights[before] + new.weights[after])
