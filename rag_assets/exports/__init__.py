"""Records written out for other programs. A writer, and the libraries it needs, are imported on first use."""

from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from rag_assets.errors import UsageError
from rag_assets.exports.files import replacing

# Called once for each pass. Every call must give the same records.
Records = Callable[[], Iterable[dict[str, Any]]]

# Each is a module here with a `write` function.
WRITERS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


def write_records(records: Records, kind: str, path: Path) -> int:
    """Write in the format that the extension names, and count the records."""
    if not (writer := WRITERS.get(path.suffix.lower())):
        raise UsageError(f"{path.name!r} names no export format. End it with .csv, .jsonl or .parquet.")
    with replacing(path) as draft:
        count: int = import_module(f"{__name__}.{writer}").write(records, kind, draft)
    return count


def write_neo4j(nodes: Records, edges: Records, folder: Path) -> int:
    """Write `nodes.csv` and `relationships.csv` for `neo4j-admin`, and count the nodes and edges."""
    from rag_assets.exports import neo4j

    with replacing(folder / "nodes.csv") as node_file, replacing(folder / "relationships.csv") as edge_file:
        return neo4j.write(nodes, edges, node_file, edge_file)
