"""Records at a time, a record's versions, and where a chunk came from."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from rag_assets.errors import RagAssetsError, UsageError
from rag_assets.models import DocumentRecord, EdgeRecord, Lineage, NodeRecord, Record, StructuredRecord
from rag_assets.store.database import Database

RECORD_TYPES: dict[str, type[Record]] = {
    "document": DocumentRecord,
    "structured": StructuredRecord,
    "node": NodeRecord,
    "edge": EdgeRecord,
}


def as_record(row: Any) -> Record:
    return RECORD_TYPES[row.kind].model_validate(row)


def records_at(db: Database, kind: str | None, moment: datetime | None) -> Iterator[Record]:
    """With no time, every version."""
    if kind is not None and kind not in RECORD_TYPES:
        raise UsageError(f"{kind!r} is not a kind of record. Use one of: {', '.join(RECORD_TYPES)}.")
    with db.stream("records_at", kind=kind, as_of=moment, all_versions=moment is None) as rows:
        yield from map(as_record, rows)


def versions_of(db: Database, logical_id: str) -> list[Record]:
    return [as_record(row) for row in db.all("versions_of", logical_id=logical_id)]


def lineage(db: Database, chunk_id: UUID | str) -> Lineage:
    try:
        found = db.one("lineage", chunk_id=UUID(str(chunk_id)))
    except ValueError:
        raise UsageError(
            f"{chunk_id!r} is not a chunk id. Take one from a search hit or from rag_chunks."
        ) from None
    if found is None:
        raise RagAssetsError(f"This tenant has no chunk {chunk_id}. It may have been erased or pruned.")
    return Lineage.model_validate(found)
