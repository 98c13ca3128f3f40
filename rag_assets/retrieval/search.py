"""Embeds a query with the served model and calls `rag_search`, which does the ranking."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, get_args

from pgvector import Vector

from rag_assets.config.embedding import Embedding
from rag_assets.digests import digest
from rag_assets.errors import EmbeddingUnavailable, UsageError
from rag_assets.models import Hit, Mode
from rag_assets.providers import Embedder, open_embedder
from rag_assets.retrieval.graph import walk
from rag_assets.retrieval.reader import Reader, as_text
from rag_assets.times import Time

log = logging.getLogger("rag_assets")
LONGEST_QUERY = 10_000
MOST_HITS = 10_000
MOST_NEIGHBORS = 100
MODEL_CHANGED = "RA001"


@dataclass(frozen=True)
class Question:
    query: str
    mode: Mode
    k: int
    as_of: Time | None = None
    tags: Sequence[str] = ()
    sources: Sequence[str] = ()
    where: Mapping[str, Any] | None = None
    expand: bool = False
    # Whether a hybrid search may answer by keywords when the model cannot be reached.
    may_degrade: bool = True

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise UsageError(f"{self.mode!r} is not a mode. Use hybrid, vector or lexical.")
        if not isinstance(self.where or {}, Mapping):
            raise UsageError("`where` must be a mapping, like {'audience': 'staff'}.")
        if not 1 <= self.k <= MOST_HITS:
            raise UsageError(f"k must be from 1 to {MOST_HITS:,}.")
        if len(self.query) > LONGEST_QUERY:
            raise UsageError(f"The query is longer than {LONGEST_QUERY:,} characters. Shorten it.")


class Searcher:
    """Keeps each model's client or weights between searches. Safe across threads."""

    def __init__(self) -> None:
        self._embedders: dict[str, Embedder] = {}
        self._lock = threading.Lock()

    def search(self, reader: Reader, question: Question) -> list[Hit]:
        moment = reader.moment(question.as_of)
        query = as_text(question.query).strip()
        if not query or reader.model is None:
            return []
        embedder = self._embedder(reader.model)
        embedding = _embed(embedder, query, question)
        with reader.transaction() as db:
            rows = db.all(
                "search",
                query=None if question.mode == "vector" else query,
                embedding=embedding,
                model=embedder.settings.identity if embedding else None,
                k=question.k,
                as_of=None if question.as_of is None else moment,
                tags=_texts(question.tags),
                sources=_texts(question.sources),
                filter=_as_json(question.where or {}),
            )
            hits = [Hit.model_validate(row) for row in rows]
            if not question.expand:
                return hits
            near = {
                name: walk(db, name, moment, limit=MOST_NEIGHBORS)
                for name in {hit.logical_id for hit in hits}
            }
        return [hit.model_copy(update={"neighbors": near[hit.logical_id]}) for hit in hits]

    def close(self) -> None:
        for embedder in self._embedders.values():
            embedder.close()

    def _embedder(self, settings: dict[str, Any]) -> Embedder:
        with self._lock:
            if (key := digest(settings)) not in self._embedders:
                self._embedders[key] = open_embedder(Embedding.model_validate(settings))
            return self._embedders[key]


def _embed(embedder: Embedder, query: str, question: Question) -> str | None:
    if question.mode == "lexical":
        return None
    try:
        return Vector(embedder.embed_query(query).tolist()).to_text()
    except EmbeddingUnavailable as error:
        if question.mode == "vector" or not question.may_degrade:
            raise
        log.warning("The query could not be embedded, so these hits are by keywords alone. %s", error)
        return None


def _as_json(value: Any) -> Any:
    """A date or an id is compared as the text that records hold for it."""
    if isinstance(value, Mapping):
        return {as_text(str(key)): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_as_json(item) for item in value]
    if value is None or isinstance(value, int):
        return value
    return as_text(value.isoformat() if isinstance(value, date) else str(value))


def _texts(given: Sequence[str]) -> list[str]:
    return [as_text(text) for text in ([given] if isinstance(given, str) else given)]
