"""The checksum sensor. Postgres knows what is outstanding, and Dagster what is running."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dagster as dg

from rag_assets.config.settings import Tenant
from rag_assets.deployment import Deployment
from rag_assets.errors import RagAssetsError
from rag_assets.orchestration.metadata import report_metadata
from rag_assets.orchestration.names import PARTITION_TAG, Names
from rag_assets.orchestration.runs import fail_dead_runs, unfinished_runs
from rag_assets.pipeline.locks import lock_if_idle
from rag_assets.pipeline.poll import poll
from rag_assets.store.database import Database
from rag_assets.store.queries.tenants import resume_model_change, stored_tenants

# Dagster cuts a tick off after a minute. The tenants that were not reached come first in the next.
TICK_SECONDS = 30


def build_sensor(config_path: Path, names: Names, job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("source_checksums"),
        job=job,
        minimum_interval_seconds=4,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Asks for a run for each tenant whose sources changed or that has work left.",
    )
    def source_checksums(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        return Tick(Deployment(config_path), names, context).evaluate()

    return source_checksums


def run_request(names: Names, tenant: str, scan: str) -> dg.RunRequest:
    return dg.RunRequest(
        partition_key=tenant, run_config={"ops": {names.of("stages"): {"config": {"scan": scan}}}}
    )


@dataclass
class Tick:
    deployment: Deployment
    names: Names
    context: dg.SensorEvaluationContext
    requests: list[dg.RunRequest] = field(default_factory=list)
    materializations: list[dg.AssetMaterialization] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)

    def evaluate(self) -> dg.SensorResult:
        deadline = time.monotonic() + TICK_SECONDS
        found = self.deployment.tenants(poll=True)
        tenants = {name: tenant for name, tenant in found.items() if isinstance(tenant, Tenant)}
        self.problems = {
            name: tenant.reason for name, tenant in found.items() if not isinstance(tenant, Tenant)
        }
        runs = unfinished_runs(self.context.instance, self.names)
        in_flight = {record.dagster_run.tags.get(PARTITION_TAG) for record in runs}
        last = self.context.cursor or ""
        with self.deployment.connect() as db:
            for name in sorted(tenants, key=lambda name: (name <= last, name)):
                if time.monotonic() > deadline:
                    break
                try:
                    self._look_at(tenants[name], db.for_tenant(tenants[name].id), name in in_flight)
                except RagAssetsError as error:
                    self.problems[name] = str(error)
                except Exception as error:
                    self.context.log.exception("Looking at %s failed.", name)
                    self.problems[name] = f"An unexpected {type(error).__name__} is in the tick's log."
                last = name
            model, ids = self.deployment.project.embedding, [tenant.id for tenant in tenants.values()]
            resume_model_change(db, identity=model.identity, ids=ids)
            kept = {*found, *(stored.name for stored in stored_tenants(db))}
        for name, problem in self.problems.items():
            self.context.log.warning("%s cannot be synced. %s", name, problem)
        return dg.SensorResult(
            run_requests=self.requests,
            skip_reason=None if self.requests else self._why_no_run(len(tenants)),
            cursor=last,
            dynamic_partitions_requests=self._partition_changes(set(tenants), kept),
            asset_events=list(self.materializations),
        )

    def _look_at(self, tenant: Tenant, db: Database, in_flight: bool) -> None:
        with lock_if_idle(db) as idle:
            if not idle or (
                in_flight
                and fail_dead_runs(self.context.instance, self.names, tenant.name, lock_was_free=True)
            ):
                return
            result = poll(self.deployment, tenant, db)
        if result.wants_run:
            self.requests.append(run_request(self.names, tenant.name, "poll"))
        for asset, report in result.unreported.items():
            if report.materialized:
                self.materializations.append(
                    dg.AssetMaterialization(
                        self.names.key(asset),
                        "By a sync outside Dagster.",
                        metadata=report_metadata(report) | {"run_id": report.run_id},
                        partition=tenant.name,
                        tags={"dagster/data_version": report.data_version},
                    )
                )

    def _why_no_run(self, tenants: int) -> str:
        problems = [f"{name} cannot be synced. {problem}" for name, problem in self.problems.items()]
        return " ".join([f"No run is due for any of {tenants} tenants.", *problems[:3]])

    def _partition_changes(self, tenants: set[str], kept: set[str]) -> list[Any]:
        """A partition goes only when its tenant has left both the configuration and the database."""
        partitions = self.names.tenants
        known = set(self.context.instance.get_dynamic_partitions(str(partitions.name)))
        changes = [
            (partitions.build_add_request, tenants - known),
            (partitions.build_delete_request, known - kept),
        ]
        return [request(sorted(keys)) for request, keys in changes if keys]
