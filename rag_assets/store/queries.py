"""Loads the named queries in `sql/queries/`."""

import re
from functools import cache
from typing import NamedTuple

from rag_assets.bundled import BUNDLED


class Query(NamedTuple):
    """Statements end with a semicolon at the end of a line. `types` are the columns of a binary COPY."""

    statements: list[str]
    types: list[str]


@cache
def query(name: str) -> Query:
    text = _texts()[name]
    types = re.search(r"^-- types: (.+)", text, re.MULTILINE)
    return Query(text.strip().removesuffix(";").split(";\n"), types[1].split() if types else [])


@cache
def _texts() -> dict[str, str]:
    texts = {}
    for file in (BUNDLED / "sql/queries").glob("*.sql"):
        for section in f"\n{file.read_text(encoding='utf-8')}".split("\n-- name: ")[1:]:
            name, _, text = section.partition("\n")
            texts[name] = text
    return texts
