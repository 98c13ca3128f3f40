"""Nodes and edges from objects with the fields of the canonical model."""

from collections.abc import Iterator
from typing import TypeVar

from rag_assets.errors import InputError
from rag_assets.formats.tables.values import as_text, canonical, quoted
from rag_assets.parsed import BadElement, Edge, Json, Node

EDGE_FIELDS = ("from_id", "relation", "to_id")
NAME_FIELDS = ("logical_id", "labels", *EDGE_FIELDS)
# An export has these too. The knowledge base keeps its own, so they are not read.
BOOKKEEPING = ("record_id", "version", "valid_from", "valid_to")
EXPORT_BOOKKEEPING = (
    "kind",
    "source",
    "source_path",
    "checksum",
    "recorded_at",
    "closed_at",
    "change_reason",
)
# Any other field that is null is passed on as a blank property.
STRUCTURE = {*NAME_FIELDS, "record_type", "properties", "recorded_at"}
SECTIONS = {"nodes": "node", "edges": "edge", "relationships": "edge"}

Element = TypeVar("Element", Node, Edge)


class Located(Json):
    """An object that knows the line on which it starts."""

    def __init__(self, fields: Json, line: int) -> None:
        super().__init__(fields)
        self.line = line


def read_document(document: object) -> Iterator[Node | Edge | BadElement]:
    """A list of objects, one object, or an object with lists named `nodes` and `edges`."""
    if isinstance(document, list):
        yield from _read_list(document, None, 1)
    elif not isinstance(document, Located):
        raise InputError("The file holds no nodes or edges. Write a list of objects.")
    elif "logical_id" in document or "from_id" in document:
        yield read_object(document, document.line)
    elif sections := [name for name in SECTIONS if name in document]:
        for name in sections:
            if not isinstance(document[name], list | None):
                raise InputError(f"`{name}` is not a list. Write it as a list of objects.")
            yield from _read_list(document[name] or [], SECTIONS[name], document.line)
        for name in document.keys() - SECTIONS.keys():
            if _lists_elements(document[name]):
                raise InputError(f"The list {quoted(name)} is not read. Name it `nodes` or `edges`.")
    else:
        raise InputError(
            "The file holds no nodes or edges. Write a list of objects, or lists named `nodes` and `edges`."
        )


def read_object(given: Json, line: int, kind: str | None = None) -> Node | Edge | BadElement:
    """Fields that the model does not name are properties too."""
    fields = {
        name: value for name, value in canonical(given).items() if value is not None or name not in STRUCTURE
    }
    for name in BOOKKEEPING + (EXPORT_BOOKKEEPING if "recorded_at" in fields else ()):
        fields.pop(name, None)
    evident = "edge" if "from_id" in fields or "to_id" in fields else "node"
    kind = _name(fields.pop("record_type", kind or evident)).lower()
    if kind not in ("node", "edge"):
        element = _node(fields, line) if evident == "node" else _edge(fields, line)
        return reject(element, f"`record_type` is {quoted(kind)}. Write node or edge.")
    return _node(fields, line) if kind == "node" else _edge(fields, line)


def reject(element: Node | Edge | BadElement, reason: str) -> BadElement:
    return BadElement(element.line, element.partial if isinstance(element, BadElement) else element, reason)


def _lists_elements(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and "from_id" in item for item in value)


def _read_list(items: list[object], kind: str | None, line: int) -> Iterator[Node | Edge | BadElement]:
    for position, item in enumerate(items, 1):
        if isinstance(item, Located):
            line = item.line
            yield read_object(item, line, kind)
        elif item is not None:
            yield BadElement(line, None, f"Item {position} of the list is not an object. Write it as one.")


def _node(fields: Json, line: int) -> Node | BadElement:
    if not (node_id := _name(fields.pop("logical_id", None))):
        return BadElement(line, None, "The node's `logical_id` is missing or blank. Give it one.")
    labels = fields.pop("labels", [])
    labels = labels if isinstance(labels, list) else [labels]
    node = Node(line, node_id, list(dict.fromkeys(filter(None, map(_name, labels)))), {})
    if any(isinstance(label, dict | list) for label in labels):
        return BadElement(line, node, "`labels` is not a list of names. Write it like [Team, Finance].")
    return _with_properties(node, fields)


def _edge(fields: Json, line: int) -> Edge | BadElement:
    edge_id = _name(fields.pop("logical_id", None)) or None
    names = {field: _name(fields.pop(field, None)) for field in EDGE_FIELDS}
    edge = Edge(line, edge_id, names["from_id"], names["relation"], names["to_id"], {})
    if blank := next((field for field, name in names.items() if not name), None):
        reason = f"The edge's `{blank}` is missing or blank. Fill it in."
        return BadElement(line, edge if edge_id else None, reason)
    return _with_properties(edge, fields)


def _with_properties(element: Element, fields: Json) -> Element | BadElement:
    properties = fields.pop("properties", {})
    if not isinstance(properties, dict):
        return BadElement(element.line, element, "`properties` is not an object. Write names with values.")
    given = {name: value for name, value in properties.items() if value is not None}
    element.properties.update(properties | fields | given)
    return element


def _name(value: object) -> str:
    return "" if isinstance(value, dict | list) else as_text(value).strip()
