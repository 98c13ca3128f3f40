"""A whole sync of one tenant. Dagster, the command line and the Python API all come through here."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rag_assets.config.settings import Tenant
from rag_assets.deployment import Deployment
from rag_assets.errors import RagAssetsError
from rag_assets.models import TenantReport
from rag_assets.pipeline.locks import tenant_lock
from rag_assets.pipeline.registration import register_tenant
from rag_assets.pipeline.run import Options, Run
from rag_assets.pipeline.stages import STAGES, run_stage, stage_report

# Takes a scanned run through the other stages, and finishes it.
Executor = Callable[[Run], None]


@contextmanager
def open_run(
    deployment: Deployment, tenant: Tenant, options: Options, *, discard: bool = False
) -> Iterator[Run]:
    with deployment.connect() as connection, tenant_lock(db := connection.for_tenant(tenant.id)):
        run = Run(deployment, tenant, db, options)
        if discard:
            with db.transaction(discard=True):
                yield _prepared(run)
        else:
            embedding = deployment.project.embedding
            db.run("register_model", identity=embedding.identity, settings=embedding.model_dump(mode="json"))
            yield _prepared(run)


def execute_directly(run: Run) -> None:
    for asset in STAGES:
        run_stage(run, asset)
    finish(run, unreported={asset: stage_report(run, asset) for asset in STAGES})


def sync_tenant(
    deployment: Deployment, tenant: Tenant, options: Options, execute: Executor = execute_directly
) -> TenantReport:
    with open_run(deployment, tenant, options) as run:
        run_stage(run, "raw_sources")
        if run.db.one("tenant_state").outstanding_since or _is_changing_model(run):
            execute(run)
        else:
            run.db.run("mark_synced", unreported=None)
        return report(run)


def rehearse(deployment: Deployment, tenant: Tenant, options: Options) -> TenantReport:
    """Runs every stage but the last and rolls back, so its figures are those of the real sync."""
    with open_run(deployment, tenant, options, discard=True) as run:
        for asset in list(STAGES)[:-1]:
            run_stage(run, asset)
        changing = _is_changing_model(run)
        models = {run.project.embedding.identity: changing}
        if changing:
            models[run.db.one("served_model").identity] = False
        for identity, everything in models.items():
            missing = run.db.one("measure_texts_without_vector", identity=identity, everything=everything)
            run.tallies["embeddings"].counts.update(
                embedded_texts=missing.texts, embedded_characters=missing.characters
            )
        return report(run)


def finish(run: Run, unreported: dict[str, object] | None = None) -> None:
    """The tenant counts as settled only if Postgres shows nothing left to do, whichever stages ran."""
    if run.paused:
        run.db.run("mark_outstanding")
    elif "embeddings" in run.stages_done:
        if not run.db.value("has_work_left", recipes=run.chunking_recipes()):
            run.db.run("mark_settled")
        run.db.run("close_valid_time")
    run.db.run("mark_synced", unreported=unreported)


def report(run: Run) -> TenantReport:
    counts = sum((tally.counts for tally in run.tallies.values()), Counter[str]())
    open_records = sum(sum(state.open_records.values()) for _, state in run.known_sources())
    return TenantReport(
        **{
            name: counts[name]
            for name in ("added", "changed", "deleted", "embedded_texts", "embedded_characters")
        },
        unchanged=max(0, open_records - counts["added"] - counts["changed"]),
        failures=run.failures(),
    )


def _prepared(run: Run) -> Run:
    db, options = run.db, run.options
    state = register_tenant(db, run.tenant)
    if state.replayed_commit is not None and not options.replaying:
        raise RagAssetsError("A replay was interrupted. Run it again to finish it, or `remove` the tenant.")
    run.at = run.choose_valid_time(state)
    if state.language != run.tenant.language:
        with db.transaction():
            db.run("change_language", language=run.tenant.language)
    if options.allow_mass_delete:
        with db.transaction():
            if db.all("reopen_held_sources"):
                db.run("mark_outstanding")
    if options.scan == "full":
        from rag_assets.pipeline.repair import queue_repairs

        queue_repairs(db)
    return run


def _is_changing_model(run: Run) -> bool:
    served = run.db.one("served_model")
    return served is not None and served.identity != run.project.embedding.identity
