"""Where files are kept. Each store is listed, checksummed and read through one interface."""

from rag_assets.config.sources import Source
from rag_assets.connectors.stores.base import FileInfo, FileStore
from rag_assets.registry import Registry

__all__ = ["FileInfo", "FileStore", "is_local", "open_store"]

# By URL scheme. Any other scheme is fsspec's.
STORES = Registry[type[FileStore]](
    "file store",
    __name__,
    {
        "file": "folder:Folder",
        "fsspec": "remote:Remote",
    },
)


def is_local(source: Source) -> bool:
    return bool(source.path) and "://" not in source.path


def open_store(source: Source) -> FileStore:
    scheme = "file" if is_local(source) else source.path.partition("://")[0]
    return STORES.load(scheme if scheme in STORES else "fsspec")(source)
