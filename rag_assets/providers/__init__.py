"""Turns texts into vectors. Models and clients are loaded on first use."""

from collections.abc import Callable

from rag_assets.config.embedding import Embedding
from rag_assets.providers.base import Batch, Embedder, Pace, Vector
from rag_assets.providers.local import LocalEmbedder
from rag_assets.providers.openai import OpenAIEmbedder
from rag_assets.providers.rerank import Reranker, open_reranker

__all__ = [
    "PROVIDERS",
    "Batch",
    "Embedder",
    "Reranker",
    "Vector",
    "open_embedder",
    "open_reranker",
    "token_counter",
    "window",
]

PROVIDERS: dict[str, type[Embedder]] = {
    "local": LocalEmbedder,
    "openai": OpenAIEmbedder,
}


def open_embedder(settings: Embedding, pace: Pace | None = None) -> Embedder:
    """`pace(tokens)` is called before each request to a service, from any thread, and may block."""
    return PROVIDERS[settings.provider](settings, pace)


def token_counter(settings: Embedding) -> Callable[[str], int]:
    """Counts a text as the model sees it, or estimates that for a remote model."""
    return open_embedder(settings).count_tokens


def window(settings: Embedding) -> int:
    """The most tokens, as `token_counter` counts them, that a chunk may have."""
    return open_embedder(settings).window
