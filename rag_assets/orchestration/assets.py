"""The stages as assets. They share one step, and so one process and one hold of the tenant's lock."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Literal

import dagster as dg
from pydantic import Field

from rag_assets.orchestration.catalog import asset_specs
from rag_assets.orchestration.checks import check_specs, evaluate_checks
from rag_assets.orchestration.metadata import failure_table, report_metadata
from rag_assets.orchestration.names import Names
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.runner import run_stages, stage_report
from rag_assets.pipeline.stages import STAGES
from rag_assets.pipeline.sync import finish


class SyncConfig(dg.Config):
    scan: Literal["poll", "now", "full"] = Field(
        default="now",
        description="now: look at every source. full: also hash every file again and mend served rows. "
        "poll: respect poll_interval, and give way to other tenants after run_slice.",
    )
    allow_mass_delete: bool = Field(
        default=False, description="Close records even if most of a source is gone."
    )


RunOpener = Callable[[dg.AssetExecutionContext, SyncConfig], AbstractContextManager[Run]]


def build_assets(names: Names, open_run: RunOpener) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=names.of("stages"), specs=asset_specs(names), check_specs=check_specs(names), can_subset=True
    )
    def stages(
        context: dg.AssetExecutionContext, config: SyncConfig
    ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        with open_run(context, config) as run:
            run.id = context.run.run_id
            outages = []
            selected = [name for name in STAGES if names.key(name) in context.selected_asset_keys]
            for name in run_stages(run, selected):
                report = stage_report(run, name)
                outages += report.outages
                if report.materialized and name in selected:
                    yield dg.MaterializeResult(
                        asset_key=names.key(name),
                        metadata=report_metadata(report),
                        data_version=dg.DataVersion(report.data_version),
                    )
            yield from evaluate_checks(run, frozenset(context.selected_asset_check_keys))
            finish(run)
        if outages:
            raise dg.Failure(outages[0].reason, {"what failed": failure_table(outages)}, allow_retries=False)

    return stages


def build_job(names: Names, assets: dg.AssetsDefinition) -> "dg.UnresolvedAssetJobDefinition":
    return dg.define_asset_job(
        names.job,
        [assets],
        description="Brings one tenant up to date with its sources.",
        executor_def=dg.in_process_executor,
    )
