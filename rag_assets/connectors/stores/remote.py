"""Anything that fsspec can reach, such as S3."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import fsspec
from fsspec.asyn import AsyncFileSystem

from rag_assets.config.sources import Source
from rag_assets.config.validation import map_strings
from rag_assets.connectors.stores.base import FileInfo, FileStore
from rag_assets.errors import SourceUnavailable

TAG_FIELDS = ("ETag", "etag", "md5Hash")
SECRET_OPTION = re.compile("secret|pass|token|key|credential|authorization|connection_string", re.IGNORECASE)


class Remote(FileStore):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        options = source.storage_options | {"skip_instance_cache": True, "use_listings_cache": False}
        with self._explained("opened"):
            self._files, root = fsspec.core.url_to_fs(source.path, **options)
            self._root: str = root.rstrip("/")
            self._is_file = bool(self._root) and not source.path.endswith("/") and self._files.isfile(root)

    def entries(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        with self._explained("listed"):
            if self._is_file:
                found = {self._root.rpartition("/")[2]: self._files.info(self._root)}
            else:
                # Walking leaves out a folder that cannot be listed, and its files would seem deleted.
                strictly = {"on_error": "raise"} if _lists_by_walking(self._files) else {}
                listing = self._files.find(self._root, detail=True, **strictly)
                if not listing:
                    self._files.info(self._root)
                found = {name.removeprefix(self._root).lstrip("/"): info for name, info in listing.items()}
        for location, info in found.items():
            if self._is_file or (info["type"] == "file" and wanted(location)):
                modified = info.get("mtime")
                signature = f"{info['size']}:{modified}" if modified else None
                yield FileInfo(location, info["size"] or 0, signature, _tag(info))

    def checksum(self, location: str) -> str:
        with self._explained("read"):
            if tag := _tag(self._files.info(self._path(location))):
                return tag
            return hashlib.sha256(self._files.cat_file(self._path(location))).hexdigest()

    @contextmanager
    def local_copy(self, location: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "copy")
            with self._explained("read"):
                self._files.get_file(self._path(location), str(path))
            yield path

    def _path(self, location: str) -> str:
        return self._root if self._is_file else f"{self._root}/{location}"

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each store raises its own kinds
            cause = self._without_secrets(f"{type(error).__name__}: {error}").partition("\n")[0][:300]
            raise SourceUnavailable(
                f"It cannot be {verb} ({cause}). Nothing was closed. "
                "Check the source's `path`, its `storage_options` and the store."
            ) from None

    def _without_secrets(self, message: str) -> str:
        secrets = re.findall(r"://[^/:@]*:([^@]+)@", self.source.path) + self.source.path.split("?")[1:]

        def collect(value: str, key: str) -> str:
            secrets.extend([value] if SECRET_OPTION.search(key) else [])
            return value

        map_strings(self.source.storage_options, collect)
        for secret in filter(None, secrets):
            message = message.replace(secret, "***").replace(unquote(secret), "***")
        return message


def _lists_by_walking(files: Any) -> bool:
    """An object store lists a whole prefix in its own way, which raises and takes no `on_error`."""
    if files.async_impl:
        return type(files)._find is AsyncFileSystem._find
    return type(files).find is fsspec.AbstractFileSystem.find


def _tag(info: dict[str, Any]) -> str | None:
    return next(("etag:" + str(info[field]).strip('"') for field in TAG_FIELDS if info.get(field)), None)
