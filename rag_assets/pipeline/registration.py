"""Brings a tenant's stored name into line with its settings."""

from typing import Any

from rag_assets.config.settings import Tenant
from rag_assets.errors import RagAssetsError, UsageError
from rag_assets.store.database import Database


def register_tenant(db: Database, tenant: Tenant) -> Any:
    """Stores a new tenant, name or language, and returns the tenant's state."""
    state = db.one("tenant_state")
    if state and (state.name, state.language) == (tenant.name, tenant.language):
        return state
    if tenant.language not in (languages := [name for (name,) in db.all("known_languages")]):
        raise UsageError(f"Postgres has no language {tenant.language!r}. Use one of: {', '.join(languages)}.")
    if holder := db.value("holder_of_name", name=tenant.name):
        raise RagAssetsError(
            f"A tenant named {tenant.name} is stored with the id {holder}. Set that `id` to keep its "
            f"data, or first run `rag-assets remove --tenant {holder} --yes`."
        )
    db.run("register_tenant", name=tenant.name, language=tenant.language)
    return db.one("tenant_state")
