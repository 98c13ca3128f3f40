"""A stage's report as Dagster metadata. Users' text goes only into tables, which are never read as markup."""

from collections.abc import Iterable, Sequence

import dagster as dg

from rag_assets.models import Failure
from rag_assets.pipeline.run import ShownChange
from rag_assets.pipeline.runner import StageReport

Metadata = dict[str, str | int | float | dg.TableMetadataValue]


def report_metadata(report: StageReport) -> Metadata:
    metadata: Metadata = {**report.counts, **report.facts, "dagster/partition_row_count": report.rows}
    if report.changes:
        metadata["what changed"] = table(ShownChange._fields, report.changes)
    if report.failures:
        metadata["what failed"] = failure_table(report.failures)
    return metadata


def failure_table(failures: Iterable[Failure]) -> dg.TableMetadataValue:
    return table(["source", "path", "reason"], ((f.source, f.path, f.reason) for f in failures))


def table(columns: Sequence[str], rows: Iterable[Sequence[str | None]]) -> dg.TableMetadataValue:
    return dg.MetadataValue.table(
        [dg.TableRecord(dict(zip(columns, row, strict=True))) for row in rows],
        dg.TableSchema([dg.TableColumn(column) for column in columns]),
    )
