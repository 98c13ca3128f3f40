"""A stage's report as Dagster metadata. Users' text goes only into tables, which are never read as markup."""

from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg


def report_metadata(report: dict[str, Any]) -> dict[str, Any]:
    metadata: dict[str, Any] = dict(report["counts"])
    if rows := metadata.get("open_records", metadata.get("served_chunks")):
        metadata["dagster/partition_row_count"] = rows
    if report["changes"]:
        metadata["what changed"] = table(["logical_id", "change"], report["changes"])
    if report["failures"]:
        metadata["what failed"] = failure_table(report["failures"])
    return metadata


def failure_table(failures: Iterable[dict[str, str]]) -> dg.TableMetadataValue:
    columns = ["source", "path", "reason"]
    return table(columns, ([failure[column] for column in columns] for failure in failures))


def table(columns: list[str], rows: Iterable[Sequence[str | None]]) -> dg.TableMetadataValue:
    return dg.MetadataValue.table(
        [dg.TableRecord(dict(zip(columns, row, strict=True))) for row in rows],
        dg.TableSchema([dg.TableColumn(column) for column in columns]),
    )
