"""The only ways to lose history: erase a record, prune the past, or remove a source or a tenant."""

from collections.abc import Collection
from datetime import UTC, datetime

from rag_assets.errors import RagAssetsError
from rag_assets.models import Removed
from rag_assets.store.database import Database


def erase(
    db: Database, logical_id: str, suppress: bool, configured_sources: Collection[str] | None
) -> Removed:
    """`configured_sources` is None if the tenant's settings cannot be read, and any source may be live."""
    with db.transaction():
        record = db.one("describe_for_erasure", logical_id=logical_id)
        if record is None:
            raise RagAssetsError(f"There is no record {logical_id!r}. Nothing was erased.")
        if suppress:
            db.run("leave_tombstones", logical_id=logical_id)
        elif record.open and (configured_sources is None or record.source in configured_sources):
            raise RagAssetsError(
                f"The source {record.source} still holds {logical_id!r}, so it would come back. Remove it "
                "there and sync first, or pass --suppress to keep it out."
            )
        db.run("doom_record", logical_id=logical_id)
        return _erase_doomed(db)


def prune(db: Database, before: datetime, configured_model: str) -> Removed:
    if before > datetime.now(UTC):
        raise RagAssetsError(f"{before.isoformat()} is in the future. Nothing was pruned.")
    with db.transaction():
        records, chunks = db.one("prune", before=before)
        db.run("finish_pruning")
        vectors = db.value("delete_unused_vectors") + db.value(
            "delete_retired_vectors", configured=configured_model
        )
    return Removed(records=records, chunks=chunks, vectors=vectors)


def remove_source(db: Database, source: str) -> Removed:
    with db.transaction():
        db.run("doom_source", source=source)
        if not db.one("remove_source", source=source):
            raise RagAssetsError(f"Nothing is stored for a source named {source!r}.")
        return _erase_doomed(db)


def remove_tenant(db: Database) -> Removed:
    with db.transaction():
        removed = Removed.model_validate(db.one("remove_tenant"))
        db.run_when_unlocked("drop_partition")
    return removed


def _erase_doomed(db: Database) -> Removed:
    records, chunks = db.one("erase_doomed")
    db.run("finish_erasure")
    return Removed(records=records, chunks=chunks, vectors=db.value("delete_unused_vectors"))
