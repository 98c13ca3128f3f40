"""A new model is built beside the served one, for every tenant, and swapped in when it is complete."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rag_assets.config.settings import Tenant
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.vectors import VectorFill
from rag_assets.store.database import Database

log = logging.getLogger(__name__)
# As a share of a tenant's chunks. Past it, the fault is in the model or its settings, not in the texts.
TOLERATED_REJECTIONS = 0.1


def configured_model(run: Run) -> Any:
    """It is served at once if it is the database's first."""
    model = run.db.one("model_named", identity=run.project.embedding.identity)
    if not run.db.one("served_model"):
        with run.db.transaction():
            run.db.run("lock_migrations")
            if not run.db.one("served_model"):
                run.db.run_when_unlocked("serve_model", model=model.model_id)
    return model


def change_model(run: Run, model: Any) -> str | None:
    """Does this tenant's share, and the swap if it is the last. Returns what went wrong, if anything."""
    fill = _embed_everything(run, run.db, model, may_pause=True)
    if fill.outage or fill.paused:
        return fill.outage
    if len(fill.rejected) > max(1, run.db.one("tenant_state").served_chunks * TOLERATED_REJECTIONS):
        return f"It rejected {len(fill.rejected)} texts. {next(iter(fill.rejected.values()))}"
    run.db.run("mark_prepared", model=model.model_id)
    if waiting := _unprepared_tenants(run, model):
        log.warning(
            "The new model is served once these tenants have synced too: %s.", ", ".join(waiting[:20])
        )
        return None
    with _as_only_writer(run.db):
        return None if run.db.one("served_model").model_id == model.model_id else _swap(run, model)


def _swap(run: Run, model: Any) -> str | None:
    if foreign := run.db.value("foreign_vectors_of_other_size", dimensions=model.settings["dimensions"]):
        return (
            f"{foreign} rows that another program wrote to rag_chunks have vectors of the old size. "
            "Delete them, or set their embedding to NULL."
        )
    tenants = [run.db.for_tenant(tenant.tenant_id) for tenant in run.db.all("stored_tenants")]
    # This covers what changed since each was prepared, and tenants that have left the configuration.
    for db in tenants:
        if outage := _embed_everything(run, db, model, may_pause=False).outage:
            return outage
    for done, db in enumerate(tenants):
        run.options.progress("Building the new index", done, len(tenants))
        db.run("stage_partition", model=model.model_id)
    run.db.run_when_unlocked("serve_model", model=model.model_id)
    return None


def _embed_everything(run: Run, db: Database, model: Any, *, may_pause: bool) -> VectorFill:
    fill = VectorFill(run, db, model)
    deque(fill.pages_of("searchable_records", may_pause=may_pause), maxlen=0)
    return fill


def _unprepared_tenants(run: Run, model: Any) -> list[str]:
    configured = {
        tenant.id for tenant in run.deployment.tenants(poll=True).values() if isinstance(tenant, Tenant)
    }
    return [
        tenant.name
        for tenant in run.db.all("stored_tenants")
        if tenant.tenant_id in configured and tenant.served_chunks and tenant.prepared_model != model.model_id
    ]


@contextmanager
def _as_only_writer(db: Database) -> Iterator[None]:
    # Two runs that each kept their share while asking for the whole would wait for each other.
    db.run("unshare_model_lock")
    db.run("lock_model")
    with db.holding("unlock_model"):
        db.run("share_model_lock")
        yield
