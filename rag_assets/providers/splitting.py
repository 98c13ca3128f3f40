"""Finds out why a batch of texts is refused: because of some of the texts, or because of their number."""

from collections.abc import Callable

from rag_assets.errors import TextRejected
from rag_assets.providers.base import Batch, K, Vector

# If this fails too, the fault is not in a text.
HARMLESS_TEXT = "hello"

Embed = Callable[[list[str]], list[Vector]]


class Splitter:
    """Halves what is refused until the texts at fault stand alone, and learns how many may go at once."""

    def __init__(self, most_texts: int) -> None:
        self.most_texts = most_texts
        self._most_accepted = 0

    def embed(self, texts: list[tuple[K, str]], embed: Embed) -> Batch[K]:
        """`embed` raises `TextRejected` to refuse its texts."""
        batch: Batch[K] = Batch()
        self._fill(batch, texts, embed)
        return batch

    def _fill(self, batch: Batch[K], texts: list[tuple[K, str]], embed: Embed) -> None:
        while texts:
            limit = self.most_texts
            part, texts = texts[:limit], texts[limit:]
            try:
                vectors = embed([text for _, text in part])
            except TextRejected as refusal:
                if len(part) == 1:
                    batch.rejected.append((part[0][0], str(refusal)))
                else:
                    self._halve(batch, part, embed)
            else:
                self._most_accepted = max(self._most_accepted, len(part))
                for (key, text), vector in zip(part, vectors, strict=True):
                    batch.add(key, text, vector)

    def _halve(self, batch: Batch[K], texts: list[tuple[K, str]], embed: Embed) -> None:
        rejected, middle = len(batch.rejected), (len(texts) + 1) // 2
        self._fill(batch, texts[:middle], embed)
        self._fill(batch, texts[middle:], embed)
        if len(batch.rejected) == rejected and len(texts) > self._most_accepted:
            self.most_texts = self._most_accepted
