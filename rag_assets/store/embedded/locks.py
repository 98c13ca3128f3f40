"""File locks that a child process can inherit, so that they last exactly as long as its work does."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rag_assets.errors import RagAssetsError


@contextmanager
def holding(path: Path) -> Iterator[int]:
    """Wait for the lock, and give its descriptor. It is free again when the last copy of that is closed."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _lock(descriptor, only_looking=False)
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            _lock(file.fileno(), only_looking=True)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def _lock(descriptor: int, *, only_looking: bool) -> None:
    if sys.platform == "win32":
        raise RagAssetsError("The embedded Postgres does not run on Windows. Use WSL, or set `database_url`.")
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB if only_looking else fcntl.LOCK_EX)
