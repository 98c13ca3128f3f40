"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rag_assets.errors import RagAssetsError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` if nothing goes wrong."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Hidden, so that a source that watches the folder passes over it.
        with TemporaryDirectory(prefix=".export-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if path.is_file():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
    except OSError as error:
        raise RagAssetsError(
            f"Cannot write {path}: {error.strerror or error}. Check the path, permissions and free space."
        ) from None
