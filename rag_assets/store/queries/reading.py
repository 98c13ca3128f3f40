"""Finds a tenant, and starts a transaction that reads it."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from rag_assets.store.database import Database
from rag_assets.store.queries import query


class FoundTenant(NamedTuple):
    tenant_id: UUID
    pruned_before: datetime | None
    model: dict[str, Any] | None


@query
def find_tenant(db: Database, *, name: str, id: UUID | None) -> FoundTenant | None: ...


@query
def prepare_reading(db: Database, *, principals: str) -> None: ...


@query
def use_one_snapshot(db: Database) -> None: ...
