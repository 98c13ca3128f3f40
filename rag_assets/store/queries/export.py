"""What an export reads, beside records."""

from datetime import datetime
from typing import NamedTuple

from rag_assets.parsed import Json
from rag_assets.store.database import Database
from rag_assets.store.queries import Rows, query


class ServedChunk(NamedTuple):
    chunk_id: str
    record_id: str
    logical_id: str
    version: int
    kind: str
    source: str
    source_path: str | None
    title: str | None
    tags: list[str]
    record_metadata: Json
    chunk_index: int
    content: str
    token_count: int | None
    metadata: Json
    valid_from: datetime
    embedding: list[float] | None


@query
def served_chunks(db: Database) -> Rows[ServedChunk]: ...
