"""Cuts results down to what an agent's context can take. Ids, paths and times are never cut."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

Item = TypeVar("Item", bound=BaseModel)
LARGEST_RESULT = 30_000
# The fields that hold users' text or JSON, and so can be of any size.
UNBOUNDED = (
    "content",
    "context",
    "patch",
    "title",
    "tags",
    "labels",
    "metadata",
    "fields",
    "properties",
    "neighbors",
)
SHORTEST_TEXT = 40


def shortened(item: Item, size: int) -> Item:
    """As near to `size` characters of JSON as cutting its texts, lists and objects can bring it."""
    short, longest = item, size
    while size_of(short) > size and longest >= SHORTEST_TEXT:
        short = item.model_copy(
            update={name: _cut(value, longest) for name, value in item if name in UNBOUNDED}
        )
        longest = longest * 3 // 4
    return short


def those_that_fit(items: Sequence[Item], size_each: int) -> list[Item]:
    kept: list[Item] = []
    total = 0
    for item in items:
        short = shortened(item, size_each)
        total += size_of(short)
        if kept and total > LARGEST_RESULT:
            break
        kept.append(short)
    return kept


def size_of(item: BaseModel) -> int:
    return len(item.model_dump_json())


def _cut(value: Any, longest: int) -> Any:
    entries = max(1, longest // SHORTEST_TEXT)
    match value:
        case str() if len(value) > longest:
            return f"{value[:longest]}… [{len(value) - longest} more characters]"
        case list():
            return [_cut(entry, longest) for entry in value[:entries]]
        case dict():
            return {_cut(key, longest): _cut(value[key], longest) for key in list(value)[:entries]}
        case BaseModel():
            cuttable = (*UNBOUNDED, "before", "after")
            return value.model_copy(
                update={name: _cut(part, longest) for name, part in value if name in cuttable}
            )
    return value
