"""Tells models apart by their vectors, since a name or an address can come to lead to another model."""

import math
from collections.abc import Sequence

from rag_assets.errors import EmbeddingUnavailable

# Databases hold the fingerprint of this text's vector, so it can never change.
SAMPLE_TEXT = "The old ferry leaves at 9, if it rains."
# Every search reads the fingerprint, so it is short.
LENGTH = 64
# The cosine of a model with its quantised form is about 0.99, and with one of its own family below 0.8.
SAME_MODEL = 0.95

Fingerprint = tuple[float, ...]
# For a model that was replaced before its fingerprint was taken. It matches none.
NO_MODEL: Fingerprint = (0.0,) * LENGTH


class AnotherModel(EmbeddingUnavailable):
    def __init__(self, place: str) -> None:
        super().__init__(
            f"{place} leads to another model than the one that made the stored vectors, so it is not used. "
            "Go back to that model, or change `embedding.version` to embed every text with this one."
        )


def fingerprint_of(vector: Sequence[float]) -> Fingerprint:
    """Adding a vector's parts together roughly keeps its angle to other vectors."""
    folded = [sum(vector[start::LENGTH]) for start in range(LENGTH)]
    length = math.hypot(*folded) or 1
    return tuple(round(number / length, 4) for number in folded)


def is_same_model(one: Fingerprint, other: Fingerprint) -> bool:
    return sum(a * b for a, b in zip(one, other, strict=True)) >= SAME_MODEL
