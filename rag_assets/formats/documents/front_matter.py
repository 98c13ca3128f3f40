"""The YAML block at the top of a Markdown or text file."""

import json
import math
import re
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import yaml

from rag_assets.config.settings import Limits
from rag_assets.formats.documents.characters import one_line, storable
from rag_assets.formats.documents.yaml_nodes import compose, entries
from rag_assets.parsed import ParsedDocument

_BLOCK = re.compile(r"---\n(.*?)^(?:---|\.\.\.)$\n*", re.DOTALL | re.MULTILINE)
# As in `title: Refunds: a guide`, which people write and YAML refuses.
_UNQUOTED_COLON = re.compile(r"^([\w-]+: +)(\w.*:(?: .*)?)$", re.MULTILINE)
_NULL = "tag:yaml.org,2002:null"
_TIMESTAMP = "tag:yaml.org,2002:timestamp"


class Split(NamedTuple):
    """`body` follows the block. `document.content` also keeps a block that could not be read."""

    document: ParsedDocument
    body: str


def split_front_matter(text: str, format: str, limits: Limits) -> Split:
    if not (block := _BLOCK.match(text)):
        return Split(ParsedDocument(text, format), text)
    body = text[block.end() :]
    fields = _fields(block[1], limits)
    if fields is None:
        fields = _fields(
            _UNQUOTED_COLON.sub(lambda line: line[1] + json.dumps(line[2], ensure_ascii=False), block[1]),
            limits,
        )
    if fields is None:
        return Split(ParsedDocument(text, format), body)
    title, id_, tags = (_take(fields, name) for name in ("title", "id", "tags"))
    metadata = {name: _json(value) for name, value in fields.items()}
    return Split(ParsedDocument(body, format, _text(title), _text(id_), _tags(tags), metadata), body)


def _fields(block: str, limits: Limits) -> dict[str, yaml.Node] | None:
    try:
        nodes = compose(block, limits)
    except yaml.YAMLError:
        return None
    if not block.strip():
        return {}
    return _by_name(nodes[0]) if len(nodes) == 1 and isinstance(nodes[0], yaml.MappingNode) else None


def _take(fields: dict[str, yaml.Node], name: str) -> yaml.Node | None:
    spellings = (key for key in (name, *fields) if key in fields and key.lower() == name)
    return fields.pop(next(spellings, name), None)


def _by_name(mapping: yaml.MappingNode) -> dict[str, yaml.Node]:
    return {storable(key.value): value for key, value in entries(mapping) if isinstance(key, yaml.ScalarNode)}


def _text(node: yaml.Node | None) -> str | None:
    return one_line(node.value) or None if isinstance(node, yaml.ScalarNode) and node.tag != _NULL else None


def _tags(node: yaml.Node | None) -> list[str]:
    if isinstance(node, yaml.SequenceNode):
        tags = [_text(item) for item in node.value]
    else:
        tags = [tag.strip() for tag in (_text(node) or "").split(",")]
    return list(dict.fromkeys(filter(None, tags)))


def _json(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {name: _json(value) for name, value in _by_name(node).items()}
    if isinstance(node, yaml.SequenceNode):
        return [_json(item) for item in node.value]
    return _scalar(storable(node.value), node.tag)


def _scalar(written: str, tag: str) -> Any:
    """Typed only where nothing is lost: `NO`, `1.10`, `0755` and `22:30` stay text."""
    if tag == _NULL:
        return None
    if tag.endswith(":bool") and written.lower() in ("true", "false"):
        return written.lower() == "true"
    with suppress(ValueError):
        if tag == _TIMESTAMP and ":" in written:
            return datetime.fromisoformat(written).isoformat()
        if tag.endswith(":int") and str(int(written)) == written:
            return int(written)
        if tag.endswith(":float") and str(number := float(written)) == written and math.isfinite(number):
            return number
    return written
