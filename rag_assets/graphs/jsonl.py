"""JSON Lines: one node or edge a line."""

from collections.abc import Iterator
from pathlib import Path

from rag_assets.config.settings import GraphSource, Limits
from rag_assets.graphs.objects import EDGE_FIELDS, read_object, reject
from rag_assets.readings import BadElement, Edge, Node
from rag_assets.tables.json_text import BrokenLine, read_objects


def read(path: Path, name: str, source: GraphSource, limits: Limits) -> Iterator[Node | Edge | BadElement]:
    for number, found in read_objects(path, source.encoding, limits):
        if isinstance(found, BrokenLine):
            element = read_object(found.salvage(["record_type", "logical_id", *EDGE_FIELDS]), number)
            yield reject(element, found.reason)
        else:
            yield read_object(found, number)
