"""Sets the access lists of stored records again, when their source's settings change."""

from typing import NamedTuple

from rag_assets.parsed import Json
from rag_assets.store.database import Database
from rag_assets.store.queries import Rows, query


class RecordValues(NamedTuple):
    logical_id: str
    kind: str
    values: Json


class WaitingValues(NamedTuple):
    """`logical_id` is None if the change is to add a record."""

    logical_id: str | None
    kind: str
    natural_key: str
    values: Json


@query
def tenant_has_access_lists(db: Database) -> bool: ...
@query
def values_of_latest_versions(
    db: Database, *, source: str, kinds: list[str], with_values: bool
) -> Rows[RecordValues]: ...
@query
def replace_access_lists(db: Database, *, lists: dict[str, list[str] | None]) -> None: ...
@query
def values_of_waiting_changes(db: Database, *, source: str) -> Rows[WaitingValues]: ...
@query
def replace_lists_of_waiting_changes(
    db: Database, *, source: str, lists: dict[str, list[str] | None]
) -> None: ...
