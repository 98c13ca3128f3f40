"""Fits texts into requests, and finds out what is at fault when one is refused."""

from collections.abc import Generator, Iterable, Iterator
from threading import Event

from rag_assets.chunking import estimate_tokens
from rag_assets.config.embedding import Embedding
from rag_assets.errors import EmbeddingUnavailable, TextRejected
from rag_assets.providers.base import Batch, Embedder, K, Pace, Vector
from rag_assets.providers.concurrency import Stopped, concurrently
from rag_assets.providers.openai.endpoint import Dialect, Endpoint
from rag_assets.providers.openai.replies import Refused
from rag_assets.providers.retries import Patience, with_retries

# The API's limits are in tokens, of which a text never has more than it has UTF-8 bytes.
MAX_TEXT_BYTES = 8_192
MAX_REQUEST_BYTES = 300_000
MAX_BYTES_PER_ESTIMATED_TOKEN = 4

SYNC_PATIENCE = Patience(tries=4, first_pause=0.5, total_pause=1800, waits_out_rate_limits=True)
QUERY_PATIENCE = Patience(tries=2, first_pause=0.1, total_pause=1, waits_out_rate_limits=False)
QUERY_TIMEOUT = 3.0
HARMLESS_TEXT = "hello"


class OpenAIEmbedder(Embedder):
    def __init__(self, settings: Embedding, pace: Pace | None = None) -> None:
        super().__init__(settings, pace)
        self._endpoint = Endpoint(settings)
        self._dialects = [
            Dialect(encoding, sends_dimensions)
            for encoding in ("base64", "float")
            for sends_dimensions in ((False,) if "ada-002" in settings.model else (True, False))
        ]
        self._accepted: Dialect | None = None

    @property
    def window(self) -> int:
        return MAX_TEXT_BYTES // MAX_BYTES_PER_ESTIMATED_TOKEN

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def embed_query(self, text: str) -> Vector:
        cut = text[:MAX_TEXT_BYTES].encode(errors="ignore")[:MAX_TEXT_BYTES].decode(errors="ignore")
        try:
            return self._embed([cut or " "], QUERY_PATIENCE, Event())[0]
        except TextRejected as refusal:
            raise EmbeddingUnavailable(str(refusal)) from None

    def embed_all(self, texts: Iterable[tuple[K, str]]) -> Generator[Batch[K], None, None]:
        batches = self._batches(texts)
        return concurrently(self._embed_batch, batches, self.settings.concurrency, daemon=True)

    def close(self) -> None:
        self._endpoint.close()

    def _batches(self, texts: Iterable[tuple[K, str]]) -> Iterator[list[tuple[K, str]]]:
        room = min(MAX_REQUEST_BYTES, self.settings.tokens_per_minute or MAX_REQUEST_BYTES)
        batch: list[tuple[K, str]] = []
        used = 0
        for key, text in texts:
            size = len(text.encode())
            if batch and (used + size > room or len(batch) == self.settings.batch_size):
                yield batch
                batch, used = [], 0
            batch.append((key, text))
            used += size
        if batch:
            yield batch

    def _embed_batch(self, texts: list[tuple[K, str]], stop: Event) -> Batch[K]:
        """Halve what is refused until the texts at fault stand alone."""
        batch: Batch[K] = Batch()
        parts = [texts]
        while parts:
            part = parts.pop()
            try:
                vectors = self._embed([text for _, text in part], SYNC_PATIENCE, stop)
            except TextRejected as refusal:
                if middle := len(part) // 2:
                    parts += [part[middle:], part[:middle]]
                else:
                    batch.rejected.append((part[0][0], str(refusal)))
            else:
                for (key, text), vector in zip(part, vectors, strict=True):
                    batch.add(key, text, vector)
        return batch

    def _embed(self, texts: list[str], patience: Patience, stop: Event) -> list[Vector]:
        dialect = self._accepted or self._dialects[0]
        try:
            return self._request(texts, dialect, patience, stop)
        except Refused:
            # No text takes the blame unless the service accepts a harmless one.
            if self._accepted is None or len(texts) == 1:
                self._accepted = self._probe(patience, stop)
            if self._accepted == dialect:
                raise
        return self._request(texts, self._accepted, patience, stop)

    def _probe(self, patience: Patience, stop: Event) -> Dialect:
        """The first way of asking that the service accepts."""
        for dialect in self._dialects:
            try:
                self._request([HARMLESS_TEXT], dialect, patience, stop)
            except Refused as refusal:
                explanation = refusal.explanation
            else:
                return dialect
        raise EmbeddingUnavailable(
            f"The embedding service fails even on a harmless text: {explanation}. "
            "Check `model`, `dimensions` and `base_url` under `embedding`."
        ) from None

    def _request(self, texts: list[str], dialect: Dialect, patience: Patience, stop: Event) -> list[Vector]:
        timeout = self.settings.timeout.total_seconds()
        if patience is QUERY_PATIENCE:
            timeout = min(timeout, QUERY_TIMEOUT)

        def attempt() -> list[Vector]:
            if self._pace:
                self._pace(sum(map(estimate_tokens, texts)))
            if stop.is_set():
                raise Stopped
            return self._endpoint.embed(texts, dialect, timeout)

        return with_retries(attempt, patience, stop)
