"""An archive on a web or SFTP server, like `zip://pages::https://files.example/wiki.zip`.

Our own store fetches it. fsspec's would send headers to any origin, and a password to any host key.
"""

import tempfile
from pathlib import Path, PurePosixPath
from shutil import move

import fsspec
from fsspec import AbstractFileSystem

from rag_assets.connectors.stores import open_store
from rag_assets.connectors.stores.remote import Remote


class Archive(Remote):
    def _connect(self) -> tuple[AbstractFileSystem, str]:
        inside, _, url = self.source.path.rpartition("::")
        options = dict(self.source.storage_options)
        place = {"path": url, "storage_options": options.pop(url.partition("://")[0], {})}
        store = open_store(self.source.model_copy(update=place), self._notes)
        # A store lists its one file whatever is wanted, and none of a folder's.
        if not (file := next(store.entries(lambda _: False), None)):
            raise ValueError("the address after :: is not one file. Give a folder's address alone")
        self._folder = tempfile.TemporaryDirectory()
        with store.local_copy(file.location) as copy:
            kept = move(copy, Path(self._folder.name, "archive" + PurePosixPath(file.location).suffix))
        files, root = fsspec.core.url_to_fs(f"{inside}::file://{kept}", **options, skip_instance_cache=True)
        return files, root.rstrip("/")
