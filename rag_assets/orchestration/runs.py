"""Ties Dagster's runs to the tenant's lock, which shows whether a run's process is still alive."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from rag_assets.orchestration.names import PARTITION_TAG, Names

# A run's `holder` while it has its tenant's lock, and "released" afterwards.
LOCK_TAG = "rag_assets/lock"
RELEASED_AT_TAG = ".dagster/rag_assets_released_at"
# Longer than a live run of our job spends outside the lock, at its start or its end.
GRACE_SECONDS = 120
Status = dg.DagsterRunStatus
UNFINISHED = [Status.QUEUED, Status.NOT_STARTED, Status.STARTING, Status.STARTED, Status.CANCELING]


def holder(names: Names, run_id: str) -> str:
    """With the run's id, because a run that is executed again inherits its tags."""
    return f"{names.job}/{run_id}"


@contextmanager
def tagged_as_holder(context: dg.AssetExecutionContext, names: Names) -> Iterator[None]:
    run_id = context.run.run_id
    context.instance.add_run_tags(run_id, {LOCK_TAG: holder(names, run_id)})
    try:
        yield
    finally:
        context.instance.add_run_tags(run_id, {LOCK_TAG: "released", RELEASED_AT_TAG: str(time.time())})


def unfinished_runs(
    instance: dg.DagsterInstance, names: Names, tenant: str | None = None
) -> list[dg.RunRecord]:
    wanted = dg.RunsFilter(statuses=UNFINISHED, tags={PARTITION_TAG: tenant} if tenant else None)
    return [
        record
        for record in instance.get_run_records(wanted)
        if record.dagster_run.job_name == names.job or _claims_lock(names, record.dagster_run)
    ]


def fail_dead_runs(instance: dg.DagsterInstance, names: Names, tenant: str, *, lock_was_free: bool) -> bool:
    """The caller holds the tenant's lock, so no other run does. True if a run may still be on its way.

    Dagster itself would leave a killed run as started, and the tenant's queue blocked behind it. A silent run
    may be waiting for the lock, unless that was free a moment ago.
    """
    on_its_way = False
    for record in unfinished_runs(instance, names, tenant):
        run = record.dagster_run
        # Not `update_timestamp`, which is hours out on a Postgres in another time zone.
        last_sign = max(record.start_time or 0, float(run.tags.get(RELEASED_AT_TAG, 0)))
        silent = lock_was_free and time.time() - last_sign > GRACE_SECONDS
        if _claims_lock(names, run) or (silent and run.status in (Status.STARTED, Status.CANCELING)):
            instance.report_run_failed(run, "The run's process is gone. The next run carries on from here.")
        else:
            on_its_way = True
    return on_its_way


def _claims_lock(names: Names, run: dg.DagsterRun) -> bool:
    return run.tags.get(LOCK_TAG) == holder(names, run.run_id)
