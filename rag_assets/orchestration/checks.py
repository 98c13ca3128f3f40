"""The stages' checks as asset checks, evaluated for each tenant at the end of its run."""

import warnings
from collections.abc import Iterator

import dagster as dg

from rag_assets.orchestration.metadata import table
from rag_assets.orchestration.names import Names
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.stages import STAGES


def check_specs(names: Names) -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return [
            dg.AssetCheckSpec(
                check.name,
                asset=names.key(stage),
                description=check.description,
                partitions_def=names.tenants,
            )
            for stage in STAGES
            for check in STAGES.load(stage).checks
        ]


def evaluate_checks(run: Run, selected: frozenset[dg.AssetCheckKey]) -> Iterator[dg.AssetCheckResult]:
    checks = {check.name: check for stage in STAGES for check in STAGES.load(stage).checks}
    for key in sorted(selected):
        check = checks[key.name]
        result = check.evaluate(run)
        heading = "what failed" if "failures" in result.figures else "examples"
        examples = {heading: table(result.columns, result.examples)} if result.examples else {}
        yield dg.AssetCheckResult(
            asset_key=key.asset_key,
            check_name=key.name,
            passed=result.passed,
            metadata={**result.figures, **examples},
            severity=dg.AssetCheckSeverity.WARN if check.only_warns else dg.AssetCheckSeverity.ERROR,
        )
