"""The public types for users' own code, which the configuration names as `module:name`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

__all__ = ["Document", "Embedder", "Parser", "Reranker", "Row", "SourceFunction", "Transform"]

Row = dict[str, Any]


@dataclass(frozen=True)
class Document:
    """Content given as bytes is parsed as a file of that path would be."""

    path: str
    content: str | bytes
    id: str | None = None
    title: str | None = None
    format: str | None = None
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)


Item = TypeVar("Item", Document, Row)


class Transform(Protocol[Item]):
    """Returns the item to store, or None to leave it out. It gets its `options` as keyword arguments."""

    def __call__(self, item: Item, /, *args: Any, **options: Any) -> Item | None: ...


class Parser(Protocol):
    def __call__(self, data: bytes, path: str, /) -> Document: ...


class SourceFunction(Protocol):
    """Yields every document or row of its source. It gets its `options` as keyword arguments."""

    def __call__(self, *args: Any, **options: Any) -> Iterable[Document | Row]: ...


class Embedder(Protocol):
    """A class that gets its `options` as keyword arguments. Several threads may call it at once.

    A function `(texts, **options)` will do too.
    """

    def embed(self, texts: list[str], /) -> Iterable[Iterable[float]]:
        """A vector for each text, in the same order. A text that makes it raise fails alone."""


class Reranker(Protocol):
    """A class that gets its `options` as keyword arguments. Several threads may call it at once.

    A function `(query, texts, **options)` will do too.
    """

    def relevance(self, query: str, texts: list[str], /) -> Iterable[float]:
        """A score from 0 to 1 for each text, in the same order."""
