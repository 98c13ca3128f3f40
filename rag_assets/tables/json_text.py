"""JSON with a bound on nesting, and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from rag_assets.config.settings import Limits
from rag_assets.readings import Json
from rag_assets.tables.limits import too_deep
from rag_assets.tables.text import read_lines

STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')


def object_offsets(text: str, limits: Limits) -> list[int]:
    """Where each object starts, in the order in which they end. Refuses deep nesting before it is parsed."""
    opened: list[int] = []
    offsets = []
    for token in STRING_OR_BRACKET.finditer(text):
        if (mark := text[token.start()]) in "[{":
            opened.append(token.start())
            if len(opened) > limits.max_nesting:
                raise too_deep(limits)
        elif mark != '"' and opened:
            start = opened.pop()
            if mark == "}":
                offsets.append(start)
    return offsets


def read_objects(path: Path, encoding: str | None, limits: Limits) -> Iterator[tuple[int, Json | str]]:
    """Each line's number, with its object or the reason that it has none."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.isspace():
            continue
        if line.count("[") + line.count("{") > limits.max_nesting:
            object_offsets(line, limits)
        try:
            value = json.loads(line.lstrip("\ufeff"), strict=False)
        except (ValueError, RecursionError) as error:
            yield (
                number,
                f"The line is not valid JSON ({getattr(error, 'msg', 'a value is too large')}). Correct it.",
            )
        else:
            yield (
                number,
                value if isinstance(value, dict) else "The line is not a JSON object. Write one a line.",
            )
