"""The two CSV files of `neo4j-admin database import`, which a graph source reads back unchanged."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from rag_assets.exports import Records
from rag_assets.exports.layout import as_cell, column_types
from rag_assets.formats.graphs.csv import EXACT_HEADING, PLACEHOLDER
from rag_assets.formats.graphs.header import ID_PROPERTY, Header
from rag_assets.parsed import BadElement, Json

# The heading of each field, in the order of `Node` and `Edge`.
NODE_HEADINGS = {"logical_id": f"{ID_PROPERTY}:ID", "labels": ":LABEL"}
EDGE_HEADINGS = {"logical_id": ID_PROPERTY, "from_id": ":START_ID", "relation": ":TYPE", "to_id": ":END_ID"}
PLACEHOLDER_LABEL = "External"
HEADING_SYNTAX = re.compile(r"[:(){}\[\]\\\n\r]")


def write(nodes: Records, edges: Records, node_file: Path, edge_file: Path) -> int:
    node_sheet, edge_sheet = Sheet(NODE_HEADINGS, nodes()), Sheet(EDGE_HEADINGS, edges())
    placeholders = map(node_sheet.placeholder, _other_ends(nodes, edges))
    _write(node_file, chain([node_sheet.headings], map(node_sheet.row, nodes()), placeholders))
    _write(edge_file, chain([edge_sheet.headings], map(edge_sheet.row, edges())))
    return node_sheet.count + edge_sheet.count


class Sheet:
    """The columns of one file."""

    def __init__(self, fields: dict[str, str], records: Iterable[Json]) -> None:
        self._fields = fields
        self._types = column_types(record["properties"] for record in records)
        typed = map("{}:{}".format, _column_names(self._types), self._types.values())
        self.headings = [*fields.values(), *typed, EXACT_HEADING]
        self._header = Header(self.headings)
        self.count = 0

    def row(self, record: Json) -> list[str]:
        self.count += 1
        properties = {name: value for name, value in record["properties"].items() if value is not None}
        element = {name: record[name] for name in self._fields} | {"properties": properties}
        cells = [_cell(record[name], is_list=name == "labels") for name in self._fields]
        cells += [_cell(properties.get(name), kind.endswith("[]")) for name, kind in self._types.items()]
        return [*cells, "" if self._reads_back(cells, element) else json.dumps(element, ensure_ascii=False)]

    def placeholder(self, node_id: str) -> list[str]:
        return [node_id, PLACEHOLDER_LABEL, *[""] * len(self._types), PLACEHOLDER]

    def _reads_back(self, cells: list[str], element: Json) -> bool:
        # Equality is enough: true equals 1, but a column that has both is read as strings.
        read = self._header.element(0, cells)
        return not isinstance(read, BadElement) and list(read[1:]) == list(element.values())


def _cell(value: object, is_list: bool) -> str:
    return ";".join(map(as_cell, value)) if is_list and isinstance(value, list) else as_cell(value)


def _column_names(properties: Iterable[str]) -> Iterator[str]:
    """Neo4j cannot escape the characters that its headings give a meaning to."""
    taken = {"", ID_PROPERTY, EXACT_HEADING.partition(":")[0]}
    for written in properties:
        name = HEADING_SYNTAX.sub("_", written).strip()
        while name in taken:
            name += "_"
        taken.add(name)
        yield name


def _other_ends(nodes: Records, edges: Records) -> Iterator[str]:
    """The documents, rows and unknown ids that edges point at. Neo4j refuses an edge with no node there."""
    known = {node["logical_id"] for node in nodes()}
    for edge in edges():
        for end in (edge["from_id"], edge["to_id"]):
            if end not in known:
                known.add(end)
                yield end


def _write(path: Path, rows: Iterable[list[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
