"""JSON with a bound on nesting, and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rag_assets.config.settings import Limits
from rag_assets.errors import InputError
from rag_assets.formats.tables.limits import max_nesting, too_deep
from rag_assets.formats.tables.text import read_lines
from rag_assets.parsed import Json

STRING_OR_BRACKET = re.compile(r'"(?>[^"\\]++|\\.)*+"?|[\[\]{}]')
DECODER = json.JSONDecoder(strict=False)
MAX_BROKEN_FIRST_LINES = 100


class BrokenLine(NamedTuple):
    text: str
    reason: str

    def salvage(self, names: Iterable[str]) -> Json:
        """A line that is cut short or mistyped often still shows whose it is."""
        found = {}
        for name in names:
            pattern = rf'"{re.escape(name)}"\s*:\s*("(?:[^"\\]|\\.)*"|[-\d.]+(?=\s*[,}}]))'
            if match := re.search(pattern, self.text, re.IGNORECASE):
                with suppress(ValueError):
                    found[name] = json.loads(match[1])
        return found


def object_offsets(text: str, limits: Limits) -> list[int]:
    """Where each object starts, in the order in which they end. Refuses deep nesting before it is parsed."""
    opened: list[int] = []
    offsets = []
    for token in STRING_OR_BRACKET.finditer(text):
        if (mark := text[token.start()]) in "[{":
            opened.append(token.start())
            if len(opened) > max_nesting(limits):
                raise too_deep(limits)
        elif mark != '"' and opened:
            start = opened.pop()
            if mark == "}":
                offsets.append(start)
    return offsets


def parse_object(text: str, limits: Limits) -> Json | BrokenLine:
    if text.count("[") + text.count("{") > max_nesting(limits):
        object_offsets(text, limits)
    try:
        value = DECODER.decode(text.lstrip("\ufeff"))
    except ValueError as error:
        cause = getattr(error, "msg", "a number has too many digits")
        return BrokenLine(text, f"The line is not valid JSON ({cause}). Correct it.")
    if isinstance(value, dict):
        return value
    return BrokenLine("", "The line is not a JSON object. Write one a line.")


def read_objects(path: Path, encoding: str | None, limits: Limits) -> Iterator[tuple[int, Json | BrokenLine]]:
    """Each line's number and object."""
    some_line_parsed = False
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.isspace():
            found = parse_object(line, limits)
            some_line_parsed = some_line_parsed or isinstance(found, dict)
            if number >= MAX_BROKEN_FIRST_LINES and not some_line_parsed:
                break
            yield number, found
    if not some_line_parsed:
        raise InputError("The file's lines are not JSON objects. Write one a line, with no enclosing list.")
