"""The checks in `sql/queries/verify.sql`."""

from typing import Any

from rag_assets.store.database import Database

CHECKS = ("windows", "documents", "chunks", "vectors", "terms")


def find_problems(db: Database, check: str, *, thorough: bool) -> list[Any]:
    """Rows of `logical_id` and `problem`."""
    return db.all(f"verify_{check}", thorough=thorough)
