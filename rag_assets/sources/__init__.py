"""The places where files are kept. Each is listed, checksummed and read through one interface."""

from pkgutil import resolve_name

from rag_assets.config.settings import Source
from rag_assets.sources.place import Entry, Place

__all__ = ["Entry", "Place", "is_local", "open_place"]

# By URL scheme, and imported on first use. Any other scheme is fsspec's.
PLACES = {
    "": "folder:Folder",
}


def is_local(source: Source) -> bool:
    return bool(source.path) and "://" not in source.path


def open_place(source: Source) -> Place:
    scheme = "" if is_local(source) else source.path.partition("://")[0]
    place: type[Place] = resolve_name(f"{__name__}.{PLACES.get(scheme, 'remote:Remote')}")
    return place(source)
