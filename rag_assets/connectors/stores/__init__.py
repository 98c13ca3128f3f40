"""Where files are kept. Each store is listed, checksummed and read through one interface."""

import re

from rag_assets.config.sources import Source
from rag_assets.connectors.stores.base import FileInfo, FileStore
from rag_assets.registry import Registry

__all__ = ["FileInfo", "FileStore", "is_local", "open_store"]

# By URL scheme. Any other scheme is fsspec's, which is also where users register their own.
STORES = Registry[type[FileStore]](
    "file store",
    __name__,
    {
        "folder": "folder:Folder",
        "fsspec": "remote:Remote",
        "http": "web:WebFolder",
        "https": "web:WebFolder",
        "sftp": "sftp:Sftp",
        "sitemap": "sitemap:Sitemap",
        "ssh": "sftp:Sftp",
    },
)
SITEMAP_URL = re.compile(r"https?://[^?#]*/[^?#/]*sitemap[^?#/]*\.xml(\.gz)?([?#].*)?", re.IGNORECASE)


def is_local(source: Source) -> bool:
    return bool(source.path) and "://" not in source.path


def open_store(source: Source) -> FileStore:
    return STORES.load(_store_name(source))(source)


def _store_name(source: Source) -> str:
    if is_local(source):
        return "folder"
    if SITEMAP_URL.fullmatch(source.path):
        return "sitemap"
    scheme = source.path.partition("://")[0].lower()
    return scheme if scheme in STORES else "fsspec"
