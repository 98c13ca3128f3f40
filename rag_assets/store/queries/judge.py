"""The second step of a merge: which of the plan's changes must wait."""

from typing import NamedTuple

from rag_assets.store.database import Database
from rag_assets.store.queries import query


class Spared(NamedTuple):
    path: str | None
    records: int


@query
def count_missing(db: Database) -> int: ...
@query
def hold_missing(db: Database) -> list[Spared]: ...
@query
def hold_additions(db: Database) -> None: ...
@query
def hold_new_edges(db: Database) -> list[str]: ...
@query
def defer_future_changes(db: Database) -> None: ...
