"""The only ways to lose history: erase a record, prune the past, or remove a source or a tenant."""

from collections.abc import Collection
from datetime import UTC, datetime

from rag_assets.errors import RagAssetsError
from rag_assets.models import Removed
from rag_assets.store.database import Database
from rag_assets.store.queries import erasure, partitions


def erase(db: Database, logical_id: str, suppress: bool, live_sources: Collection[str] | None) -> Removed:
    """`live_sources` would bring an open record back. It is None if the tenant's settings cannot be read."""
    with db.transaction():
        record = erasure.describe_for_erasure(db, logical_id=logical_id)
        if record is None:
            raise RagAssetsError(f"There is no record {logical_id!r}. Nothing was erased.")
        is_live = live_sources is None or record.source in live_sources
        if suppress:
            erasure.leave_tombstones(db, logical_id=logical_id)
        elif record.open and is_live:
            raise RagAssetsError(
                f"The source {record.source} still holds {logical_id!r}, so it would come back. Remove it "
                "there and sync first, or pass --suppress to keep it out."
            )
        elif record.expired_in_source and is_live:
            raise RagAssetsError(
                f"{logical_id!r} has expired, but the source {record.source} may still hold it, and its history "
                "would then come back. Pass --suppress to keep it out."
            )
        erasure.choose_record(db, logical_id=logical_id)
        return _erase_chosen(db)


def prune(db: Database, before: datetime, configured_model: str) -> Removed:
    if before > datetime.now(UTC):
        raise RagAssetsError(f"{before.isoformat()} is in the future. Nothing was pruned.")
    with db.transaction():
        pruned = erasure.prune(db, before=before)
        erasure.finish_pruning(db)
        vectors = erasure.delete_unused_vectors(db)
        vectors += erasure.delete_retired_vectors(db, configured=configured_model)
    return Removed(records=pruned.records, chunks=pruned.chunks, vectors=vectors)


def remove_source(db: Database, source: str) -> Removed:
    with db.transaction():
        erasure.choose_source(db, source=source)
        if not erasure.remove_source(db, source=source):
            raise RagAssetsError(f"Nothing is stored for a source named {source!r}.")
        return _erase_chosen(db)


def remove_tenant(db: Database) -> Removed:
    with db.transaction():
        removed = Removed.model_validate(erasure.remove_tenant(db))
    # During a backup the empty partition stays, until the next change of model.
    db.if_unlocked(partitions.drop_empty_partitions, attempts=3)
    return removed


def _erase_chosen(db: Database) -> Removed:
    erased = erasure.erase_chosen(db)
    erasure.finish_erasure(db)
    return Removed(records=erased.records, chunks=erased.chunks, vectors=erasure.delete_unused_vectors(db))
