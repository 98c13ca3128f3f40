"""A new model is built beside the served one, for every tenant, and swapped in when it is complete."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rag_assets.config.settings import Tenant
from rag_assets.pipeline.indexing.vectors import VectorFill
from rag_assets.pipeline.run import Run
from rag_assets.store.database import Database
from rag_assets.store.queries import database, locks, tenants, vectors
from rag_assets.store.queries.vectors import Model

log = logging.getLogger(__name__)

# As a share of a tenant's chunks. Past it, the fault is in the model or its settings, not in the texts.
TOLERATED_REJECTIONS = 0.1
NOT_SERVED = "The new model is not served yet."


def configured_model(run: Run) -> Model:
    return vectors.model_named(run.db, identity=run.project.embedding.identity)


def served_model(run: Run) -> Model:
    """A database's first model is served at once."""
    if served := vectors.served_model(run.db):
        return served
    with run.db.transaction():
        database.lock_migrations(run.db)
        if not vectors.served_model(run.db):
            run.db.when_unlocked(partial(vectors.serve_model, model=configured_model(run).model_id))
    return served_model(run)


def prepare_tenant(run: Run, model: Model) -> str | None:
    """Embeds all of this tenant's texts with the next model. Returns what went wrong, if anything."""
    fill = _embed_everything(run, run.db, model, may_pause=True)
    if fill.outage or fill.paused:
        return fill.outage
    if len(fill.rejected) > max(1, run.tenant_state().served_chunks * TOLERATED_REJECTIONS):
        return f"It rejected {len(fill.rejected)} texts. {next(iter(fill.rejected.values()))}"
    vectors.mark_prepared(run.db, model=model.model_id)
    return None


def swap_if_prepared(run: Run, model: Model) -> str | None:
    """Serves the model if every tenant is prepared for it. Returns what went wrong, if anything."""
    stored = tenants.stored_tenants(run.db)
    unprepared = {tenant.tenant_id: tenant for tenant in stored if tenant.prepared_model != model.model_id}
    if run.tenant.id in unprepared:
        return None
    configured = (
        tenant for tenant in run.deployment.tenants(poll=True).values() if isinstance(tenant, Tenant)
    )
    if waiting := [t.name for t in configured if t.id in unprepared and unprepared[t.id].served_chunks]:
        log.warning(
            "The new model is served once these tenants have synced too: %s.", ", ".join(waiting[:20])
        )
        return None
    with _as_only_writer(run.db):
        return None if served_model(run).model_id == model.model_id else _swap(run, model)


def _swap(run: Run, model: Model) -> str | None:
    if foreign := vectors.foreign_vectors_of_other_size(run.db, dimensions=model.settings["dimensions"]):
        return (
            f"{foreign} rows that another program wrote to rag_chunks have vectors of the old size. "
            "Delete them, or set their embedding to NULL."
        )
    everyone = [run.db.for_tenant(tenant.tenant_id) for tenant in tenants.stored_tenants(run.db)]
    # This covers what changed since each was prepared, and tenants that have left the configuration.
    for db in everyone:
        if outage := _embed_everything(run, db, model, may_pause=False).outage:
            return outage
    for done, db in enumerate(everyone):
        run.options.progress("Building the new index", done, len(everyone))
        vectors.stage_partition(db, model=model.model_id)
    run.db.when_unlocked(partial(vectors.serve_model, model=model.model_id))
    return None


def _embed_everything(run: Run, db: Database, model: Model, *, may_pause: bool) -> VectorFill:
    fill = VectorFill(run, db, model)
    deque(fill.pages_of(vectors.searchable_records(db), may_pause=may_pause), maxlen=0)
    return fill


@contextmanager
def _as_only_writer(db: Database) -> Iterator[None]:
    # Two runs that each kept their share while asking for the whole would wait for each other.
    locks.unshare_model_lock(db)
    locks.lock_model(db)
    with db.holding(locks.unlock_model):
        locks.share_model_lock(db)
        yield
