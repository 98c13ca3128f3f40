"""What every connector offers: `scan` says which items changed, and `read` gives one item's content."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from rag_assets.config.settings import Limits
from rag_assets.config.sources import DocumentSource, Source
from rag_assets.formats.documents import DocumentReader
from rag_assets.parsed import Entry, Json
from rag_assets.store.database import Database
from rag_assets.store.page_cache import StoredPages
from rag_assets.store.queries.items import Item

__all__ = ["Connector", "Content", "Context", "Depth", "Item", "Listing", "Scan", "Skipped", "TooSlow"]

# poll: trust whatever is cheap to ask. now: look at the source itself. full: trust nothing, cursors included.
Depth = Literal["poll", "now", "full"]


class Context(NamedTuple):
    """`folder` holds the configuration file. `db` is the knowledge base, for the source's tenant."""

    folder: Path
    limits: Limits
    db: Database


class TooSlow(Exception):
    """The scan would take longer than the sensor can wait, so it is left to a run."""


@dataclass(frozen=True)
class Scan:
    """A request to scan. `cursor` and `known_items` are what earlier scans found."""

    depth: Depth
    cursor: Json | None
    known_items: Callable[[], Mapping[str, Item]]
    settings_changed: bool = False
    # True in the sensor, which only needs to know whether a run is due.
    in_a_hurry: bool = False
    # Raises `TooSlow` once nobody waits for the result. A long scan calls it now and then.
    check_time: Callable[[], None] = lambda: None


class Skipped(NamedTuple):
    type: str
    files: int
    remedy: str


@dataclass
class Listing:
    """If it is `complete`, `upserts` has every item, and those that it lacks are missing.

    `deleted` items were deleted by name. `missing` ones count toward a mass deletion.
    """

    upserts: Sequence[Item]
    complete: bool
    deleted: Sequence[str] = ()
    missing: Sequence[str] = ()
    cursor: Json | None = None
    skipped: list[Skipped] = field(default_factory=list)


@dataclass
class Content:
    """What an item holds. Unless it is `complete`, a record that `entries` does not name stays as it is.

    `checksum` and `cursor` are what the next scan and the next reading start from. `source_path` is the path
    that records cite; a source whose rows cite none has just one item.
    """

    entries: Iterable[Entry]
    checksum: str
    source_path: str | None
    complete: bool = True
    cursor: Json | None = None


class Connector(ABC):
    """Made for one run. Methods raise `SourceUnavailable` for what may pass, and `InputError` for what will not."""

    default_poll_interval = timedelta(minutes=15)

    def __init__(self, source: Source, context: Context) -> None:
        self.source = source
        self.context = context
        self.resources = ExitStack()

    @abstractmethod
    def scan(self, request: Scan) -> Listing:
        """It raises rather than call a partial listing complete."""

    @abstractmethod
    def read(self, item: Item, column_types: Json) -> AbstractContextManager[Content]:
        """`column_types` gains what a table's rows show. If leaving the block raises, what was read is dropped."""

    def close(self) -> None:
        self.resources.close()

    @cached_property
    def document_reader(self) -> DocumentReader:
        assert isinstance(self.source, DocumentSource)
        # What OCR read has not been through the transforms, so it is not kept for a source that has any.
        pages = None if self.source.transforms else StoredPages(self.context.db)
        reader = DocumentReader(self.source, self.context.limits, self.context.folder, pages)
        return self.resources.enter_context(reader)
