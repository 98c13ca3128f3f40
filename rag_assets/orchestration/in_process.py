"""`rag-assets sync` as a Dagster run, so that it shows in the UI."""

from contextlib import nullcontext, suppress
from uuid import uuid4

import dagster as dg

from rag_assets.orchestration.assets import build_assets, build_job
from rag_assets.orchestration.instance import open_instance
from rag_assets.orchestration.names import Names
from rag_assets.orchestration.runs import LOCK_TAG, fail_dead_runs, holder
from rag_assets.pipeline.run import Run

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(run: Run) -> None:
    """`run` keeps the tenant's lock, and the scan that it has already made."""
    names = Names()
    assets = build_assets(names, lambda context, config: nullcontext(run))
    job = dg.Definitions(assets=[assets], jobs=[build_job(names, assets)]).resolve_job_def(names.job)
    with open_instance(run.deployment) as instance:
        instance.add_dynamic_partitions(str(names.tenants.name), [run.tenant.name])
        fail_dead_runs(instance, names, run.tenant.name, lock_was_free=False)
        run_id = str(uuid4())
        try:
            # What failed is in the tenant's report.
            with suppress(dg.Failure):
                job.execute_in_process(
                    QUIET,
                    instance,
                    partition_key=run.tenant.name,
                    run_id=run_id,
                    tags={LOCK_TAG: holder(names, run_id)},
                )
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
