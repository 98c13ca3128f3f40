"""How the stages appear in the Dagster UI: their lineage, descriptions and columns."""

import dagster as dg

from rag_assets.orchestration.names import Names
from rag_assets.pipeline.stage import Stage
from rag_assets.pipeline.stages import STAGES


def asset_specs(names: Names) -> list[dg.AssetSpec]:
    return [_spec(names, name, STAGES.load(name)) for name in STAGES]


def _spec(names: Names, name: str, stage: Stage) -> dg.AssetSpec:
    columns = dg.TableSchema([dg.TableColumn(*column) for column in stage.columns])
    return dg.AssetSpec(
        names.key(name),
        deps=[names.key(upstream) for upstream in stage.inputs],
        description=stage.description,
        group_name=names.of("knowledge_base"),
        kinds={"postgres"} if stage.inputs else {"file", "sql"},
        metadata={"dagster/table_name": stage.table, "dagster/column_schema": columns} if stage.table else {},
        partitions_def=names.tenants,
        skippable=True,
    )
