"""Records as flat columns, each with the one type that holds all its values."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from rag_assets.formats.tables.values import MAX_EXACT_INTEGER
from rag_assets.parsed import Json

OWN_COLUMNS = {
    "document": ("title", "format", "content"),
    "structured": ("entity_type",),
    "node": ("record_type", "labels"),
    "edge": ("record_type", "from_id", "relation", "to_id"),
}
FIRST_COLUMNS = ("record_id", "logical_id", "version")
TIME_COLUMNS = ("valid_from", "valid_to", "recorded_at", "closed_at")
LAST_COLUMNS = (
    "kind",
    "source",
    "source_path",
    "tags",
    "metadata",
    "checksum",
    "change_reason",
    *TIME_COLUMNS,
)
CHUNK_COLUMNS = (
    *("chunk_id", *FIRST_COLUMNS, "kind", "source", "source_path", "title", "tags", "record_metadata"),
    *("chunk_index", "content", "token_count", "metadata", "valid_from", "embedding"),
)
FIXED_TYPES = {
    "embedding": "float[]",
    "chunk_index": "long",
    "token_count": "long",
    "version": "long",
    "tags": "string[]",
    "labels": "string[]",
} | dict.fromkeys(TIME_COLUMNS, "time")
# The object whose entries get a column each.
SPREAD = {"structured": "fields", "node": "properties", "edge": "properties"}
# The values that each type of column holds without loss. A "small" integer fits a double too.
COLUMN_HOLDS = {
    "string": {"string"},
    "boolean": {"boolean"},
    "long": {"small", "long"},
    "double": {"small", "double"},
}


class Layout:
    def __init__(self, records: Iterable[Json], kind: str) -> None:
        self._spread = SPREAD.get(kind, "")
        self._before = CHUNK_COLUMNS if kind == "chunk" else FIRST_COLUMNS + OWN_COLUMNS[kind]
        self._after = () if kind == "chunk" else LAST_COLUMNS
        self._entries = column_types(record[self._spread] for record in records) if self._spread else {}
        self.types = (
            {name: FIXED_TYPES.get(name, "string") for name in self._before}
            | {f"{self._spread}.{name}": entry_type for name, entry_type in self._entries.items()}
            | {name: FIXED_TYPES.get(name, "string") for name in self._after}
        )

    def row(self, record: Json) -> list[object]:
        entries = record.get(self._spread, {})
        return [
            *map(record.get, self._before),
            *map(entries.get, self._entries),
            *map(record.get, self._after),
        ]


def column_types(objects: Iterable[Json]) -> dict[str, str]:
    """In Neo4j's names: long, double, boolean or string, with [] for a list. A mixture is a string."""
    seen: dict[str, set[str]] = defaultdict(set)
    for entries in objects:
        for name, value in entries.items():
            seen[name].update(_types(value))
    return {name: _common_type(types) for name, types in seen.items()}


def as_cell(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value) if type(value) in (int, float) else as_json(value)


def _spell(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=_spell).encode


def _types(value: object) -> list[str]:
    if isinstance(value, list):
        return [f"{_scalar_type(item)}[]" for item in value] + ["[]"]
    return [] if value is None else [_scalar_type(value)]


def _scalar_type(value: object) -> str:
    if type(value) is int:
        return "small" if abs(value) <= MAX_EXACT_INTEGER else "long" if abs(value) < 2**63 else "other"
    return {bool: "boolean", float: "double", str: "string"}.get(type(value), "other")


def _common_type(types: set[str]) -> str:
    for name, members in COLUMN_HOLDS.items():
        if types <= members:
            return name
        if types <= {"[]", *(f"{member}[]" for member in members)}:
            return f"{name}[]"
    return "string"
