"""The embedded Postgres: installed on first use, started on demand, and left running for the next command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rag_assets.errors import RagAssetsError
from rag_assets.store.embedded import programs
from rag_assets.store.embedded.cluster import Cluster
from rag_assets.store.embedded.server import Server

__all__ = ["ensure_running", "programs", "stop"]


def ensure_running(state_dir: Path) -> str:
    """The URL of the database kept in `state_dir`, which is created and started if need be."""
    with _explained(state_dir):
        return Server(Cluster(state_dir)).ensure_running()


def stop(state_dir: Path) -> bool:
    """Shut the server down cleanly. False if it was not running."""
    with _explained(state_dir):
        return Server(Cluster(state_dir)).stop()


@contextmanager
def _explained(state_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RagAssetsError(
            f"The embedded Postgres in {state_dir} cannot be used: {error}. Run as the user who created that "
            "folder, on a writable disk with free space, or set `database_url` to use your own Postgres."
        ) from error
