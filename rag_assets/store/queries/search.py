"""Searches, as far as the viewer may see."""

from datetime import datetime
from typing import NamedTuple

from pydantic import JsonValue

from rag_assets.models import Hit, Kind
from rag_assets.store.database import Database
from rag_assets.store.queries import query


class RecordNames(NamedTuple):
    logical_id: str
    kind: Kind
    source: str
    source_path: str | None


@query
def search(
    db: Database,
    *,
    query: str | None,
    embedding: str | None,
    model: str | None,
    k: int,
    as_of: datetime | None,
    known_at: datetime | None,
    tags: list[str],
    sources: list[str] | None,
    filter: dict[str, JsonValue],
    graph: bool,
    context: int,
    max_per_record: int | None,
    distinct: bool,
) -> list[Hit]: ...


@query
def names_of_searchable_records(db: Database) -> list[RecordNames]: ...
