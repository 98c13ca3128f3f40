"""Nodes and edges from files. A reader, and the libraries it needs, are imported on first use."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from rag_assets.errors import InputError
from rag_assets.formats.tables.limits import check_size

if TYPE_CHECKING:
    from rag_assets.config.settings import Limits
    from rag_assets.config.sources import GraphSource
    from rag_assets.parsed import BadElement, Edge, Node

# Each recipe is a module here with a `read` function, and a number that rises when it reads differently.
RECIPES = {
    ".csv": "csv/1",
    ".tsv": "csv/1",
    ".json": "json/1",
    ".jsonl": "jsonl/1",
    ".ndjson": "jsonl/1",
    ".yaml": "yaml/1",
    ".yml": "yaml/1",
}


def reader_for(name: str) -> str | None:
    return RECIPES.get(PurePath(name).suffix.lower())


def read_graph(
    path: Path, name: str, source: GraphSource, limits: Limits
) -> Iterator[Node | Edge | BadElement]:
    """Every node and edge of a file."""
    if not (recipe := reader_for(name)):
        raise InputError(f"The file is not read as a graph. Save it as one of {', '.join(RECIPES)}.")
    check_size(path, limits, "max_table_mb")
    if not path.stat().st_size:
        raise InputError("The file is empty. Export it again, or remove it.")
    reader = import_module(f"{__name__}.{recipe.partition('/')[0]}")
    yield from reader.read(path, name, source, limits)
