"""Reads a `tokenizer.json`, with `tokenizers` 0.x, which transformers needs, or 1.x."""

import json
from collections.abc import Callable
from pathlib import Path

Tokenize = Callable[[str], list[int]]


def read_tokenizer(path: Path, cut_at: int | None) -> Tokenize:
    """The file's own padding and truncation are replaced, since they would hide a text's length."""
    from tokenizers import Tokenizer

    cut = {"direction": "Right", "max_length": cut_at, "strategy": "LongestFirst", "stride": 0}
    described = json.loads(path.read_bytes()) | {"padding": None, "truncation": cut if cut_at else None}
    tokenizer = Tokenizer.from_str(json.dumps(described))
    ready = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    return lambda text: ready.encode(text).ids
