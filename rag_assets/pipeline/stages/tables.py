"""Structured records: the rows of files and of queries."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from pathlib import Path

from rag_assets.config.sources import TableSource
from rag_assets.digests import canonical_json
from rag_assets.errors import InputError, SourceUnavailable
from rag_assets.formats.tables import read_query, read_table
from rag_assets.parsed import BadRow, Json, Row
from rag_assets.pipeline.merge import Merge, Staged, kept, labelling, sources_to_merge, staged
from rag_assets.pipeline.observing import RowsChecksum
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.stages.scan import record_outage
from rag_assets.pipeline.templates import unknown_columns
from rag_assets.pipeline.whole_sources import stage_files


def sync_tables(run: Run) -> None:
    for source, state in sources_to_merge(run, "table"):
        try:
            with run.db.transaction():
                merge = Merge(run, source, ["structured"])
                (_merge_query if source.url else _merge_files)(merge, source, state.remembered)
        except (InputError, SourceUnavailable) as error:
            record_outage(run, source, str(error))


def _merge_query(merge: Merge, source: TableSource, remembered: Json) -> None:
    checksum = RowsChecksum()
    rows = map(checksum.add, read_query(source, remembered))
    merge.stage(_staged_rows(merge, source, rows, None), None, None, "query/1")
    merge.apply(merge.run.at)
    merge.save_receipt(merged=True, observed=str(checksum), remembered=remembered)


def _merge_files(merge: Merge, source: TableSource, remembered: Json) -> None:
    def read(path: Path, name: str) -> Iterator[Staged]:
        # Nothing is learnt from a file that fails midway.
        learnt = deepcopy(remembered)
        rows = read_table(path, name, source, merge.run.project.limits, learnt)
        yield from _staged_rows(merge, source, rows, name)
        remembered.update(learnt)

    settled = stage_files(merge, read)
    merge.apply(merge.run.at)
    merge.save_receipt(merged=settled, remembered=remembered)


def _staged_rows(
    merge: Merge, source: TableSource, rows: Iterable[Row | BadRow], path: str | None
) -> Iterator[Staged]:
    constant = {"entity_type": source.entity_type, **labelling(source)}
    templates = " ".join([source.template or "", *(edge.to for edge in source.edges)])
    never_seen: set[str] | None = None
    for row in rows:
        if isinstance(row, BadRow):
            merge.fail(path, row.reason, row.line)
            if row.key:
                yield kept("structured", _natural_key(row.key))
            continue
        if never_seen is None or never_seen:
            absent = unknown_columns(templates, row.fields)
            never_seen = absent & (never_seen or absent)
        wanted_id = f"{source.entity_type}_{'_'.join(row.key)}"
        yield staged(
            "structured", _natural_key(row.key), wanted_id, {"fields": row.fields, **constant}, row.line
        )
    # Loading such rows would close their edges and empty their text.
    if never_seen:
        raise InputError(
            f"There is no column {min(never_seen)!r}. Restore it, or correct `template` or `edges`."
        )


def _natural_key(key: tuple[str, ...]) -> str:
    return key[0] if len(key) == 1 else canonical_json(key)
