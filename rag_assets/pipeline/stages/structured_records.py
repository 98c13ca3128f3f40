"""The rows of files, queries and programs become records."""

from rag_assets.pipeline.stage import Check, Column, Stage
from rag_assets.pipeline.versioning.loading import VERSION_COLUMNS, RecordLoader
from rag_assets.pipeline.versioning.rows import read_rows

_loader = RecordLoader("table", ["structured"], read_rows)

STAGE = Stage(
    "Every version of every table row, with the time it was valid.",
    inputs=("raw_sources",),
    work=_loader.load,
    summarize=_loader.summarize,
    is_outstanding=_loader.is_outstanding,
    checks=(Check("all_rows_read", "Every table and row could be read.", _loader.all_were_read),),
    table="rag_records",
    columns=(
        *VERSION_COLUMNS,
        Column("entity_type", "text", "What a row stands for"),
        Column("fields", "jsonb", "The row, by column"),
    ),
    phase="records",
)
