"""A local folder, or a single local file."""

import errno
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from rag_assets.connectors.stores.base import (
    LFS_POINTER,
    LFS_POINTER_SIZES,
    RACY_SECONDS,
    STATE_FOLDER,
    FileInfo,
    FileStore,
    is_hidden,
    is_too_long,
    warn_once,
)
from rag_assets.errors import InputError, SourceUnavailable


class Folder(FileStore):
    @cached_property
    def _root(self) -> Path:
        return Path(os.path.realpath(self.source.path))

    def _list(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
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
                f"{error.filename!r} cannot be listed: {error.strerror}. Nothing was closed. {remedy}"
            ) from None

    def checksum(self, location: str) -> str:
        with self._reading(location) as path, path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextmanager
    def local_copy(self, location: str) -> Iterator[Path]:
        with self._reading(location) as path:
            if path.stat().st_size in LFS_POINTER_SIZES and path.read_bytes().startswith(LFS_POINTER):
                raise InputError("It is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
            yield path

    @contextmanager
    def _reading(self, location: str) -> Iterator[Path]:
        path = self._root if self._root.is_file() else self._root / location
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(self._root):
            raise InputError(
                "It is a symlink to outside the source. Copy the file in, or add it to `exclude`."
            )
        if path.is_symlink() and STATE_FOLDER in Path(os.path.realpath(path)).parts:
            raise InputError(
                f"It is a symlink into {STATE_FOLDER}, which is never read. Add it to `exclude`."
            )
        try:
            yield path
        except OSError as error:
            raise SourceUnavailable(f"The file cannot be read: {error.strerror}.") from None

    def _walk(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        folders = [""]
        followed: list[Path] = []
        while folders:
            prefix = folders.pop()
            try:
                # In order, so that of two symlinks to one folder the same is always followed.
                children = sorted(os.scandir(self._root / prefix), key=lambda child: child.name)
            except OSError as error:
                if error.errno != errno.ENAMETOOLONG or not is_too_long(prefix):
                    raise
                yield FileInfo(prefix, 0, None)
                continue
            for child in children:
                location = prefix + child.name
                if child.is_dir(follow_symlinks=False):
                    if child.name != "lost+found" and self._may_hold_files(location):
                        folders.append(f"{location}/")
                elif child.is_symlink() and os.path.isdir(child):  # noqa: PTH112
                    if self._may_hold_files(location) and self._follows(location, followed):
                        folders.append(f"{location}/")
                elif not wanted(location):
                    continue
                elif is_too_long(location) or (child.is_symlink() and not os.path.isfile(child)):  # noqa: PTH113
                    yield FileInfo(location, 0, None)
                elif child.is_file():
                    yield _entry(location, child.stat())

    def _follows(self, link: str, followed: list[Path]) -> bool:
        """Only into a hidden folder of the source, as in a Kubernetes ConfigMap. Others are listed anyway."""
        target = Path(os.path.realpath(self._root / link))
        if STATE_FOLDER in target.parts:
            warn_once(f"{self.source.name}: {link!r} is a symlink into {STATE_FOLDER}, which is never read.")
            return False
        if not target.is_relative_to(self._root):
            warn_once(
                f"{self.source.name}: {link!r} is a symlink to a folder outside the source, and is not read. "
                "Make that folder a source of its own, or add the link to `exclude`."
            )
            return False
        is_listed = not any(map(is_hidden, target.relative_to(self._root).parts))
        if is_listed or target in followed:
            return False
        followed.append(target)
        return True


def _entry(location: str, stat: os.stat_result) -> FileInfo:
    """Size and mtime are not enough, since `cp -p` and `rsync -t` keep the mtime."""
    now = time.time()
    signature = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_ino}"
    racy = now - stat.st_ctime < RACY_SECONDS
    return FileInfo(location, stat.st_size, None if racy else signature, None, abs(now - stat.st_mtime))
