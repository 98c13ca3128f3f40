"""Finds the texts that left one record and turned up in a more restricted one."""

from typing import NamedTuple

from rag_assets.store.database import Database
from rag_assets.store.queries import Rows, query
from rag_assets.store.queries.identity import Text


class Move(NamedTuple):
    origin: str
    destination: str


@query
def find_moved_rows(
    db: Database,
    *,
    configured: list[str],
    others: list[str],
    entity_type: str,
    restricts: bool,
    relisted: list[str],
) -> list[Move]: ...
@query
def gather_documents(db: Database, *, configured: list[str], relisted: list[str]) -> bool: ...
@query
def find_copied_documents(db: Database) -> list[Move]: ...
@query
def texts_that_may_have_moved(db: Database, *, has_left: bool, limit: int) -> Rows[Text]: ...
@query
def drop_gathered_documents(db: Database) -> None: ...
@query
def merge_again(db: Database, *, sources: list[str]) -> list[str]: ...
@query
def restrict_origins(
    db: Database, *, origins: list[str], destinations: list[str], hidden: list[str]
) -> None: ...
@query
def restrict_holders_that_left(db: Database, *, configured: list[str]) -> None: ...
@query
def reread_retired_origins(db: Database, *, configured: list[str]) -> None: ...
