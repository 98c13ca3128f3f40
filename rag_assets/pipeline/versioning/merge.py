"""Gives records of every kind their versions. The steps themselves are in `sql/queries/merge.sql`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from rag_assets.config.sources import Source
from rag_assets.pipeline.recipes import access_recipe
from rag_assets.pipeline.run import ROWS_SHOWN, Run, ShownChange
from rag_assets.pipeline.versioning.findings import Findings
from rag_assets.pipeline.versioning.moves import pair_moved_texts
from rag_assets.store.queries import access_lists, items, progress, sources
from rag_assets.store.queries import merge as steps
from rag_assets.store.queries.merge import ChangedRecord, Outcome, StagedRecord

STAGE_OF = {
    "document": "document_records",
    "structured": "structured_records",
    "node": "graph_nodes",
    "edge": "graph_edges",
}
COUNTED_AS = {"added": "added", "returned": "added", "deleted": "deleted", "expired": "deleted"}
# Up to this many, looking records up one by one beats reading all of the tenant's.
FEW = 50_000
LARGE_MERGE = 5000
STAYING_SAMPLE = 200


@dataclass
class Scope:
    """The records that close unless they are staged: those of `paths`, or those of the `whole_source`.

    `deleted` are paths that were deleted by name. While a `broken` file may hold any record, no other closes.
    """

    paths: list[str] = field(default_factory=list)
    whole_source: bool = False
    deleted: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    guarded: bool = True


class Merge:
    """Stage some of a source's records, then `apply`. To be used inside one transaction."""

    def __init__(self, run: Run, source: Source, kinds: list[str], findings: Findings | None = None) -> None:
        self.run = run
        self.source = source
        self.kinds = kinds
        self.findings = findings or Findings(source.name)
        self.scope = Scope()
        self.staged = 0
        self._stored_is_loaded = False
        steps.start_merge(run.db)

    def stage(
        self, rows: Iterable[StagedRecord], path: str | None, checksum: str | None, parser: str | None
    ) -> None:
        origin = (path, checksum, parser)

        def counted() -> Iterator[tuple[object, ...]]:
            for row in rows:
                self.staged += 1
                yield row + origin

        self._stored_is_loaded = False
        steps.copy_incoming(self.run.db, counted())

    def other_files_with_staged_keys(self) -> list[str]:
        """A key must be in one file only, so these have to be staged too."""
        self._load_stored()
        return steps.files_that_hold_staged_keys(self.run.db)

    def apply(self, at: datetime) -> None:
        db, name, scope = self.run.db, self.source.name, self.scope
        self._load_stored()
        self.findings.note_duplicates(steps.settle_duplicates(db))
        few = steps.compare_with_stored(db, at=at, deleted=scope.deleted) <= FEW
        self._find_identities(few)
        if self.kinds != ["edge"] and (
            access_recipe(self.source) or access_lists.tenant_has_access_lists(db)
        ):
            steps.save_access_lists(db, source=name, few=self.staged <= FEW)
        steps.refresh_unchanged(db, few=self._reads_few)
        open_records = sum(self.run.source_states()[name].open_records.get(kind, 0) for kind in self.kinds)
        self._guard_closings(open_records)
        if self.source.valid_from or sources.has_waiting_changes(db, source=name):
            steps.set_aside_future_changes(
                db,
                source=name,
                kinds=self.kinds,
                paths=scope.paths,
                whole_source=scope.whole_source,
                may_close=not (scope.broken or self.findings.deletion_refused),
            )
        self.findings.note_early_dates(steps.place_in_time(db, few=few))
        if self.source.valid_to:
            steps.drop_expired_changes(db)
        outcome = steps.apply_merge(db, source=name, at=at, run_id=self.run.id, few=few)
        if outcome:
            count_changes(self.run, name, outcome, steps.sample_changes(db, limit=ROWS_SHOWN))
            self.findings.freed_ids |= any(row.reason == "deleted" for row in outcome)
            self._settle_takeovers()
        steps.finish_merge(db)
        if sum(row.records for row in outcome) > max(LARGE_MERGE, open_records // 10):
            steps.analyze_records(db)

    @property
    def _reads_few(self) -> bool:
        return not self.scope.whole_source and self.staged + len(self.scope.paths) <= FEW

    def _load_stored(self) -> None:
        if not self._stored_is_loaded:
            name, scope = self.source.name, self.scope
            steps.drop_suppressed(self.run.db, names=[name, *self.run.source_states()[name].former_names])
            steps.load_stored(
                self.run.db,
                source=name,
                kinds=self.kinds,
                paths=[] if scope.whole_source else scope.paths,
                whole_source=scope.whole_source,
                few=self._reads_few,
            )
            self._stored_is_loaded = True

    def _find_identities(self, few: bool) -> None:
        db, name = self.run.db, self.source.name
        if "structured" in self.kinds:
            steps.ignore_empty_columns(db)
        elif self.kinds != ["edge"]:
            steps.follow_written_ids(db)
        if "document" in self.kinds and steps.follow_moved_documents(db):
            staying = steps.sample_staying_texts(db, source=name, limit=STAYING_SAMPLE)
            moves = pair_moved_texts(steps.leaving_texts(db), steps.arriving_texts(db), staying)
            steps.join_edited_moves(db, ids=list(moves), paths=list(moves.values()))
        self.findings.note_clashes(steps.assign_ids(db, source=name, few=few))
        holders = set(steps.sources_that_held_wanted_ids(db))
        if holders:
            self.findings.note_former_sources(holders - {source.name for source in self.run.tenant.sources})
            for source, path in steps.documents_that_yield(db):
                # It is read again, and then gets an id of its own.
                items.reopen_items(db, source=source, paths=[path])
                progress.reopen_stages(db, source=source, stages=["document_records"])
                self.run.ids_changed_hands = True
                if source == name:
                    self.findings.retry(path)

    def _guard_closings(self, known: int) -> None:
        db = self.run.db
        if self.scope.broken:
            self.findings.note_spared(steps.spare_missing(db), self.scope.broken)
        elif self.scope.guarded and not self.run.options.allow_mass_delete:
            missing = steps.count_missing(db)
            if missing and (missing >= known or (known >= 10 and missing * 2 > known)):
                steps.spare_missing(db)
                steps.hold_back_additions(db)
                self.findings.note_refusal(missing, known)

    def _settle_takeovers(self) -> None:
        db = self.run.db
        for taken in steps.records_taken_over(db, source=self.source.name):
            sources.count_open_records(db, source=taken.source, kind=taken.old_kind, more=-taken.records)
            sources.count_open_records(db, source=self.source.name, kind=taken.new_kind, more=taken.records)
            progress.reopen_stages(db, source=taken.source, stages=["graph_edges", "chunks"])


def count_changes(run: Run, source: str, outcome: Sequence[Outcome], sample: Iterable[ChangedRecord]) -> None:
    for kind, reason, records in outcome:
        counted_as = COUNTED_AS.get(reason, "changed")
        run.tallies[STAGE_OF[kind]].counts[counted_as] += records
        if counted_as != "changed":
            more = records if counted_as == "added" else -records
            sources.count_open_records(run.db, source=source, kind=kind, more=more)
    for kind, logical_id, reason, path in sample:
        if len(shown := run.tallies[STAGE_OF[kind]].changes) < ROWS_SHOWN:
            shown.append(ShownChange(source, path or "", logical_id, reason))
    if any(row.kind != "edge" for row in outcome):
        sources.note_last_change(run.db, source=source)
