"""How the assets appear in the Dagster UI: their lineage, descriptions and columns."""

from typing import NamedTuple

import dagster as dg

from rag_assets.orchestration.names import Names

VERSION_COLUMNS = [
    ("tenant_id", "uuid", "The tenant"),
    ("record_id", "text", "This version"),
    ("logical_id", "text", "The record, through all its versions"),
    ("version", "int", "1, 2, 3, with no holes"),
    ("source", "text", "The source's name"),
    ("valid_from", "timestamptz", "When this version became true"),
    ("valid_to", "timestamptz", "When it stopped being true; null while it is"),
    ("change_reason", "text", "added, changed, moved, returned or reparsed"),
    ("run_id", "text", "The run that recorded it"),
]
CHUNK_COLUMNS = [
    ("id", "uuid", "The chunk, as `lineage` takes it"),
    ("tenant_id", "uuid", "The tenant"),
    ("document_id", "uuid", "Its row in rag_documents"),
    ("chunk_index", "int", "Its order in the document, with gaps"),
]


class Asset(NamedTuple):
    upstream: list[str]
    description: str
    table: str | None = None
    columns: tuple[tuple[str, str, str], ...] = ()


def _records(description: str, *columns: tuple[str, str, str], upstream: tuple[str, ...] = ()) -> Asset:
    return Asset(["raw_sources", *upstream], description, "rag_records", (*VERSION_COLUMNS, *columns))


ASSETS = {
    "raw_sources": Asset([], "The checksum of every file and query in the tenant's sources."),
    "document_records": _records(
        "Every version of every document, with the time it was valid.",
        ("source_path", "text", "Relative to the source"),
        ("title", "text", "From the front matter or the first heading"),
        ("content", "text", "The document as text"),
        ("tags", "text[]", "The source's and the front matter's"),
        ("metadata", "jsonb", "The front matter, over the source's metadata"),
    ),
    "structured_records": _records(
        "Every version of every table row, with the time it was valid.",
        ("entity_type", "text", "What a row stands for"),
        ("fields", "jsonb", "The row, by column"),
    ),
    "graph_nodes": _records(
        "Every version of every node, with the time it was valid.",
        ("labels", "text[]", "The node's labels"),
        ("properties", "jsonb", "The node's properties"),
    ),
    "graph_edges": _records(
        "Every version of every edge: from graph files, table columns and links between documents.",
        ("from_id", "text", "The logical id that it leaves"),
        ("relation", "text", "Its type"),
        ("to_id", "text", "The logical id that it reaches"),
        ("properties", "jsonb", "The edge's properties"),
        upstream=("document_records", "structured_records", "graph_nodes"),
    ),
    "chunks": Asset(
        ["document_records", "structured_records", "graph_nodes"],
        "Searchable records, cut so that an edit changes few chunks. They are served once embedded.",
        "rag_chunks",
        (
            *CHUNK_COLUMNS,
            ("content", "text", "The text that is embedded and searched"),
            ("token_count", "int", "Its length for the model"),
            ("metadata", "jsonb", "heading, section and page, where they apply"),
        ),
    ),
    "embeddings": Asset(
        ["chunks"],
        "A vector for each new text. Each document then switches to its new version in one transaction.",
        "rag_chunks",
        (
            *CHUNK_COLUMNS,
            ("embedding", "vector", "From the served model"),
            ("content_tsv", "tsvector", "For keyword search"),
            ("embed_status", "text", "ready, pending or failed"),
        ),
    ),
}


def asset_specs(names: Names) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            names.key(name),
            deps=[names.key(upstream) for upstream in asset.upstream],
            description=asset.description,
            group_name=names.of("knowledge_base"),
            kinds={"postgres"} if asset.table else {"file", "sql"},
            metadata=_schema(asset) if asset.table else {},
            partitions_def=names.tenants,
            skippable=True,
        )
        for name, asset in ASSETS.items()
    ]


def _schema(asset: Asset) -> dict[str, object]:
    columns = [dg.TableColumn(*column) for column in asset.columns]
    return {"dagster/table_name": asset.table, "dagster/column_schema": dg.TableSchema(columns)}
