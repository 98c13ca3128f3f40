"""Looks at one source and sums up its content in a checksum. Nothing here touches our database."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from unicodedata import normalize

from rag_assets.config.settings import Limits
from rag_assets.config.sources import Source, TableSource
from rag_assets.connectors.stores import FileInfo, FileStore
from rag_assets.connectors.stores.base import selector
from rag_assets.digests import digest
from rag_assets.errors import InputError, SourceUnavailable
from rag_assets.formats import tables
from rag_assets.parsed import BadRow, Row
from rag_assets.pipeline.recipes import reader_of, reading_recipe
from rag_assets.pipeline.run import Run

# In the place of a checksum: the content may have changed, and the run that reads it will find out.
UNKNOWN = "unknown"


class File(NamedTuple):
    path: str
    location: bytes
    size: int
    signature: str | None
    checksum: str
    stamp: str


class Observation(NamedTuple):
    checksum: str | None
    files: dict[str, File] | None = None
    marker: str | None = None
    problem: str | None = None


class RowsChecksum:
    """The same in any order, since a query need not have one."""

    def __init__(self) -> None:
        self._sum = 0

    def add(self, row: Row | BadRow) -> Row | BadRow:
        self._sum += int(digest(*row[1:]), 16)
        return row

    def __str__(self) -> str:
        return digest(str(self._sum))


def observe_files(
    run: Run, source: Source, known: dict[str, File], carry_on: Callable[[], bool]
) -> Observation:
    place = run.open_store(source)
    reader_for, recipe = reader_of(source), reading_recipe(run.project, source)
    settle = source.settle.total_seconds() if run.options.scan == "poll" else 0
    files: dict[str, File] = {}
    arriving = False
    for entry in sorted(place.entries(selector(source, reader_for))):
        if not carry_on():
            return Observation(UNKNOWN)
        location = os.fsencode(entry.location)
        path = normalize("NFC", location.decode(errors="backslashreplace"))
        if path in files:  # the same name with its accents composed another way
            path = location.decode("ascii", "backslashreplace")
        before = known.get(path)
        if entry.seconds_unmodified >= settle:
            trusted = before if run.options.scan != "full" else None
            size, (signature, checksum) = entry.size, _identify(place, entry, trusted, run.project.limits)
        elif before:
            size, signature, checksum = before.size, None, before.checksum
        else:
            arriving = True
            continue
        files[path] = File(
            path, location, size, signature, checksum, digest(checksum, reader_for(path), recipe)
        )
    if arriving:
        # A file that is gone may be the one still being written elsewhere: wait, and keep its identity.
        files = known | files
    return Observation(digest(sorted((file.path, file.stamp) for file in files.values())), files)


def observe_query(
    run: Run, source: TableSource, state: Any, reconfigured: bool, carry_on: Callable[[], bool]
) -> Observation:
    marker = None
    if source.url and source.change_query:
        marker = digest(tables.run_query(source.url, source.change_query))
    if reconfigured or (state.observed and not state.merged):
        return Observation(UNKNOWN, marker=marker)
    if marker and state.observed and run.options.scan == "poll":
        return Observation(state.observed if marker == state.change_marker else UNKNOWN, marker=marker)
    checksum = RowsChecksum()
    for row in tables.read_query(source, state.remembered):
        if not carry_on():
            return Observation(UNKNOWN, marker=marker)
        checksum.add(row)
    return Observation(str(checksum), marker=marker)


def size_limit(source: Source, limits: Limits) -> tuple[str, int]:
    setting = "max_document_mb" if source.kind == "documents" else "max_table_mb"
    return setting, getattr(limits, setting) * 2**20


def _identify(
    place: FileStore, entry: FileInfo, before: File | None, limits: Limits
) -> tuple[str | None, str]:
    """A signature and a checksum. The stage that reads a file reports why it has no true checksum."""
    if entry.checksum:
        return None, entry.checksum
    if before and entry.signature and entry.signature == before.signature:
        return entry.signature, before.checksum
    if entry.size <= size_limit(place.source, limits)[1]:
        with suppress(InputError, SourceUnavailable):
            return entry.signature, place.checksum(entry.location)
    return None, f"unread:{entry.size}"
