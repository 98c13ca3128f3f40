"""The part of a plan that says which record each entry is."""

from typing import NamedTuple

from rag_assets.store.database import Database
from rag_assets.store.queries import Rows, query


class Text(NamedTuple):
    id: str
    path: str
    content: str


class IdClash(NamedTuple):
    path: str | None
    line: int | None
    wanted_id: str
    source: str
    source_path: str | None


class Location(NamedTuple):
    source: str
    path: str


@query
def follow_written_ids(db: Database) -> None: ...
@query
def follow_moved_documents(db: Database) -> bool: ...
@query
def leaving_texts(db: Database) -> Rows[Text]: ...
@query
def arriving_texts(db: Database) -> Rows[Text]: ...
@query
def sample_staying_texts(db: Database, *, source: str, limit: int) -> Rows[Text]: ...
@query
def join_edited_moves(db: Database, *, ids: list[str], paths: list[str]) -> None: ...
@query
def assign_ids(db: Database, *, source: str, few: bool) -> list[IdClash]: ...
@query
def sources_that_held_wanted_ids(db: Database) -> list[str]: ...
@query
def documents_that_yield(db: Database) -> list[Location]: ...
