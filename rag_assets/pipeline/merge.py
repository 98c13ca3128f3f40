"""Gives records of every kind their versions. The steps themselves are in `sql/queries/merge.sql`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from rag_assets.config.sources import Source
from rag_assets.connectors.stores import FileStore
from rag_assets.digests import digest
from rag_assets.errors import InputError, SourceUnavailable
from rag_assets.models import Failure
from rag_assets.parsed import Json
from rag_assets.pipeline.observing import UNKNOWN, File, size_limit
from rag_assets.pipeline.run import MOST_FAILURES, Run
from rag_assets.pipeline.stages import RECORD_KINDS, ROWS_SHOWN

ASSETS = {kind: asset for asset, kind in RECORD_KINDS.items()}
COUNTED_AS = {"added": "added", "returned": "added", "deleted": "deleted"}
# At four bytes each, this many characters still fit an index entry.
LONGEST_ID = 500
LARGE_MERGE = 5000
# What precedes the text in Postgres's binary form of jsonb.
JSONB_VERSION = b"\x01"
# Kind, natural key, wanted id, whether the user wrote it, body and line.
Staged = tuple[str, str, str | None, bool, bytes | None, int | None]


def staged(
    kind: str, key: str, wanted_id: str, body: Json, line: int | None, *, given: bool = False
) -> Staged:
    return kind, key, wanted_id if given else short_id(wanted_id), given, JSONB_VERSION + to_json(body), line


def kept(kind: str, key: str) -> Staged:
    """Keeps a record open when its row cannot be read."""
    return kind, key, None, False, None, None


def short_id(derived: str) -> str:
    return derived if len(derived) <= LONGEST_ID else f"{derived[:200]}_{digest(derived)[:12]}"


def labelling(source: Source) -> Json:
    return {name: value for name, value in (("tags", source.tags), ("metadata", source.metadata)) if value}


def sources_to_merge(run: Run, kind: str) -> Iterator[tuple[Any, Any]]:
    """Each with its state."""
    for source, state in run.known_sources():
        scanned = state.observed and not (source.path and state.observed == UNKNOWN)
        if source.kind == kind and scanned and not state.merged:
            yield source, state


@contextmanager
def verified_copy(run: Run, place: FileStore, file: File) -> Iterator[Path]:
    """The file as the scan saw it. What was read must be dropped if this raises."""
    setting, limit = size_limit(place.source, run.project.limits)
    if file.size > limit:
        raise InputError(f"The file's size is over {limit >> 20} MB. Split it, or raise `limits.{setting}`.")
    location = os.fsdecode(file.location)
    problem = None
    with place.local_copy(location) as path:
        try:
            yield path
        except InputError as error:
            problem = error
    if place.checksum(location) != file.checksum:
        raise SourceUnavailable("The file changed while it was being read. The next sync reads it again.")
    if problem:
        raise problem


class Merge:
    """Stage a source's records, then `apply`. To be used inside one transaction."""

    def __init__(self, run: Run, source: Source, kinds: list[str]) -> None:
        self.run = run
        self.source = source
        self.kinds = kinds
        self.failures: list[Failure] = []
        # Whether everything in the source was staged, so that what is absent may close.
        self.complete = True
        self.held = False
        self.clashing_paths: list[str] = []
        self._freed_ids = False
        self.run.db.run("start_merge")

    def stage(
        self, rows: Iterable[Staged], path: str | None, checksum: str | None, parser: str | None
    ) -> None:
        origin = (path, checksum, parser)
        self.run.db.copy("copy_incoming", (row + origin for row in rows))

    def fail(self, path: str | None, reason: str, line: int | None = None) -> None:
        if len(self.failures) <= MOST_FAILURES:
            where = "" if line is None else f"Line {line}: " if path else f"Row {line}: "
            self.failures.append(
                Failure(source=self.source.name, path=path or "query", reason=where + reason)
            )

    def apply(self, at: datetime, *, guarded: bool = True) -> None:
        db, name = self.run.db, self.source.name
        db.run("drop_suppressed", source=name)
        for twin in db.run("settle_duplicates"):
            first = f"line {twin.first_line}" + (
                f" of {twin.first_path}" if twin.first_path != twin.path else ""
            )
            reason = (
                f"Duplicate key {twin.natural_key[:200]}: {first} has other values, so neither was loaded."
            )
            self.fail(twin.path, reason, twin.line)
        db.run("compare_with_open_records", source=name, kinds=self.kinds, complete=self.complete)
        if self.source.kind != "table":
            db.run("follow_written_ids")
        if "document" in self.kinds:
            db.run("follow_moved_documents")
        for clash in db.run("assign_ids", source=name):
            holder = "/".join(filter(None, [clash.source, clash.source_path]))
            self.fail(
                clash.path,
                f"The id {clash.wanted_id!r} clashes with one in {holder}. Change one.",
                clash.line,
            )
            self.clashing_paths.append(clash.path or "")

        open_records = Counter(self.run.source_states()[name].open_records)
        if guarded and not self.run.options.allow_mass_delete:
            self._refuse_mass_deletion(sum(open_records[kind] for kind in self.kinds))
        outcome = db.all("apply_merge", source=name, at=at, run_id=self.run.id)
        for kind, reason, records in outcome:
            counted_as = COUNTED_AS.get(reason, "changed")
            self.run.tallies[ASSETS[kind]].counts[counted_as] += records
            open_records[kind] += {"added": records, "deleted": -records}.get(counted_as, 0)
        for kind, logical_id, reason in db.all("sample_changes", limit=ROWS_SHOWN):
            self.run.tallies[ASSETS[kind]].changes.append((logical_id, reason))
        db.run("finish_merge", source=name, open_records=dict(open_records))
        self._freed_ids = any(row.reason == "deleted" for row in outcome)
        if self._freed_ids:
            db.run("reopen_clashing_sources", source=name)
        if sum(row.records for row in outcome) > max(LARGE_MERGE, open_records.total() // 10):
            db.run("analyze_records")

    def save_receipt(
        self, *, merged: bool, observed: str | None = None, remembered: Json | None = None
    ) -> None:
        self.run.replace_failures("read", self.source.name, self.failures)
        self.run.db.run(
            "save_source_receipt",
            source=self.source.name,
            at=self.run.at,
            merged=merged and not (self.clashing_paths and self._freed_ids),
            held=self.held,
            clashing=bool(self.clashing_paths),
            observed=observed,
            remembered=remembered,
        )

    def _refuse_mass_deletion(self, known: int) -> None:
        missing = self.run.db.value("count_leaving")
        if missing and (missing >= known or (known >= 10 and missing * 2 > known)):
            self.held = True
            self.run.db.run("hold_back_replacement", source=self.source.name)
            reason = (
                f"{missing} of the source's {known} records are missing, so none was closed or added. Check "
                "that the source is whole. If the deletions are meant, run `sync --allow-mass-delete`."
            )
            self.failures.insert(0, Failure(source=self.source.name, reason=reason))
