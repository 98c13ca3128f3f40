"""Reads a service's key from the environment."""

import os

from rag_assets.errors import RagAssetsError


def api_key(variable: str, error_type: type[RagAssetsError]) -> str:
    """Empty if it is not set, since many self-hosted services need none."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise error_type(f"{variable} holds a character that no API key has. Copy the key again.")
    return key
