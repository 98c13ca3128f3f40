"""Asset checks, evaluated for each tenant at the end of its run."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dagster as dg

from rag_assets.orchestration.metadata import failure_table, table
from rag_assets.orchestration.names import Names
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.stages import ROWS_SHOWN
from rag_assets.store.verification import find_problems

# Whether it passed, and its metadata.
Outcome = tuple[bool, dict[str, Any]]


class Check(NamedTuple):
    asset: str
    description: str
    evaluate: Callable[[Run], Outcome]
    severity: dg.AssetCheckSeverity = dg.AssetCheckSeverity.ERROR


def _source_failures(run: Run) -> Outcome:
    failures = [failure.model_dump() for failure in run.failures("scan", "read")]
    shown = {"what failed": failure_table(failures[:ROWS_SHOWN])} if failures else {}
    return not failures, {"failures": len(failures), **shown}


def _windows(run: Run) -> Outcome:
    return _none_of(find_problems(run.db, "windows", thorough=False))


def _chunks(run: Run) -> Outcome:
    return _none_of(
        [row for check in ("documents", "chunks") for row in find_problems(run.db, check, thorough=False)]
    )


def _vectors(run: Run) -> Outcome:
    return _none_of(find_problems(run.db, "vectors", thorough=False) + run.db.all("records_awaiting_vectors"))


def _dangling_edges(run: Run) -> Outcome:
    edges = run.db.all("dangling_edges")
    shown = {"examples": table(["edge", "missing end"], (edge[:2] for edge in edges))} if edges else {}
    return not edges, {"dangling_edges": edges[0].total if edges else 0, **shown}


def _lag(run: Run) -> Outcome:
    lag, limit = run.db.one("tenant_state").lag, run.tenant.max_lag
    return lag <= limit, {
        "lag_seconds": round(lag.total_seconds(), 1),
        "max_lag_seconds": limit.total_seconds(),
    }


def _none_of(problems: list[Any]) -> Outcome:
    shown = {"examples": table(["logical_id", "problem"], problems[:ROWS_SHOWN])} if problems else {}
    return not problems, {"problems": len(problems), **shown}


WARN = dg.AssetCheckSeverity.WARN
CHECKS = {
    "no_source_failures": Check("raw_sources", "Every source, file and row could be read.", _source_failures),
    "windows_are_sound": Check(
        "document_records", "No versions of any kind overlap or are missing.", _windows
    ),
    "no_dangling_edges": Check(
        "graph_edges", "Both ends of every edge are open records.", _dangling_edges, WARN
    ),
    "chunks_match_records": Check("chunks", "The served chunks are those of the records.", _chunks),
    "all_embedded": Check("embeddings", "Every chunk has a vector from the served model.", _vectors),
    "lag_within_limit": Check("embeddings", "No change waited longer than the tenant's max_lag.", _lag, WARN),
}


def check_specs(names: Names) -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return [
            dg.AssetCheckSpec(
                name,
                asset=names.key(check.asset),
                description=check.description,
                partitions_def=names.tenants,
            )
            for name, check in CHECKS.items()
        ]


def evaluate_checks(run: Run, selected: frozenset[dg.AssetCheckKey]) -> Iterator[dg.AssetCheckResult]:
    for key in sorted(selected):
        check = CHECKS[key.name]
        passed, metadata = check.evaluate(run)
        yield dg.AssetCheckResult(
            asset_key=key.asset_key,
            check_name=key.name,
            passed=passed,
            metadata=metadata,
            severity=check.severity,
        )
