"""Writes a tenant's records to a file, or its graph to a folder."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from rag_assets.errors import UsageError
from rag_assets.exports import WRITERS, write_neo4j, write_records
from rag_assets.retrieval.history import RECORD_TYPES, records_at
from rag_assets.store.database import Database

KINDS = [*RECORD_TYPES, "graph"]


def export(db: Database, kind: str, path: Path, moment: datetime | None) -> int:
    """With no time, every version. `db` must keep one snapshot, since a writer may read twice."""

    def records(of_kind: str) -> Iterator[dict[str, Any]]:
        return (record.model_dump() for record in records_at(db, of_kind, moment))

    if kind not in KINDS:
        raise UsageError(f"{kind!r} cannot be exported. Use one of: {', '.join(KINDS)}.")
    if kind != "graph":
        return write_records(partial(records, kind), kind, path)
    if path.suffix.lower() in WRITERS:
        raise UsageError(
            "The graph is written as a folder of two files. Name a folder, or export nodes or edges."
        )
    if moment is None:
        raise UsageError("Neo4j's format holds one version of each node. Export the graph as of a time.")
    return write_neo4j(partial(records, "node"), partial(records, "edge"), path)
