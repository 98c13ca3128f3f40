"""The places where files are kept. Each is listed, checksummed and read through one interface."""

from rag_assets.config.settings import Source
from rag_assets.sources.folder import Folder
from rag_assets.sources.place import Entry, Place

__all__ = ["Entry", "Place", "is_local", "open_place"]


def is_local(source: Source) -> bool:
    return bool(source.path) and "://" not in source.path


def open_place(source: Source) -> Place:
    if is_local(source):
        return Folder(source)
    from rag_assets.sources.remote import Remote

    return Remote(source)
