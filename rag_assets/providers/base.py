"""What every embedder offers."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

from rag_assets.config.embedding import Embedding

if TYPE_CHECKING:
    Vector = array[float]
else:
    Vector = array  # Of type code "f". It cannot be subscripted before Python 3.12.

K = TypeVar("K")
Pace = Callable[[int], None]


@dataclass
class Batch(Generic[K]):
    vectors: list[tuple[K, Vector]] = field(default_factory=list)
    rejected: list[tuple[K, str]] = field(default_factory=list)
    characters: int = 0

    def add(self, key: K, text: str, vector: Vector) -> None:
        self.vectors.append((key, vector))
        self.characters += len(text)


class Embedder(ABC):
    """Cheap to create. Its methods raise `EmbeddingUnavailable` when the fault is not in a text."""

    def __init__(self, settings: Embedding, pace: Pace | None = None) -> None:
        self.settings = settings
        self._pace = pace

    @property
    @abstractmethod
    def window(self) -> int:
        """The most tokens that a text may have."""

    @abstractmethod
    def count_tokens(self, text: str) -> int: ...

    @abstractmethod
    def embed_query(self, text: str) -> Vector:
        """Safe across threads, and quick to give up. A long query is cut to the window."""

    @abstractmethod
    def embed_all(self, texts: Iterable[tuple[K, str]]) -> Generator[Batch[K], None, None]:
        """Batches in the order they finish. `texts` is read as needed, on the calling thread."""

    @abstractmethod
    def close(self) -> None: ...
