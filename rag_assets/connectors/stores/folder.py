"""A local folder, or a single local file."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from rag_assets.connectors.stores.base import FileInfo, FileStore, is_hidden
from rag_assets.errors import InputError, SourceUnavailable

# A file written twice within one tick of the file system's clock keeps its times. FAT's tick is the longest.
RACY_SECONDS = 2


class Folder(FileStore):
    @cached_property
    def _root(self) -> Path:
        return Path(os.path.realpath(self.source.path))

    def entries(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        try:
            if self._root.is_file():
                yield _entry(Path(self.source.path).name, self._root.stat())
            else:
                yield from self._walk(wanted)
        except OSError as error:
            remedy = "Check the source's `path`, its mount and its permissions."
            if "*" in self.source.path:
                remedy = "Give the folder as `path`, and the pattern as `include`."
            raise SourceUnavailable(
                f"{error.filename} cannot be listed: {error.strerror}. Nothing was closed. {remedy}"
            ) from None

    def checksum(self, location: str) -> str:
        with self.local_copy(location) as path, path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextmanager
    def local_copy(self, location: str) -> Iterator[Path]:
        path = self._root if self._root.is_file() else self._root / location
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(self._root):
            raise InputError(
                "It is a symlink to outside the source. Copy the file in, or add it to `exclude`."
            )
        try:
            yield path
        except OSError as error:
            raise SourceUnavailable(f"The file cannot be read: {error.strerror}.") from None

    def _walk(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        """Symlinks to folders are not followed: what they hold is listed anyway, or is not the source's."""
        folders = [""]
        while folders:
            prefix = folders.pop()
            with os.scandir(self._root / prefix) as children:
                for child in children:
                    location = prefix + child.name
                    if child.is_dir(follow_symlinks=False):
                        if not is_hidden(child.name) and child.name != "lost+found":
                            folders.append(f"{location}/")
                    elif wanted(location):
                        if os.path.isfile(child) if child.is_symlink() else child.is_file():  # noqa: PTH113
                            yield _entry(location, child.stat())
                        elif child.is_symlink():
                            yield FileInfo(location, 0, None)


def _entry(location: str, stat: os.stat_result) -> FileInfo:
    """Size and mtime are not enough, since `cp -p` and `rsync -t` keep the mtime."""
    now = time.time()
    signature = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_ino}"
    racy = now - stat.st_ctime < RACY_SECONDS
    return FileInfo(location, stat.st_size, None if racy else signature, None, abs(now - stat.st_mtime))
