"""Parses the documents that changed, a few seconds' worth to a commit, then merges their source at once."""

import time
from collections.abc import Iterator
from pathlib import PurePosixPath

from rag_assets.config.sources import DocumentSource
from rag_assets.connectors.base import Item
from rag_assets.digests import canonical_json, digest
from rag_assets.errors import InputError, SourceUnavailable
from rag_assets.parsed import ParsedDocument
from rag_assets.pipeline.versioning.access import list_after_failure
from rag_assets.pipeline.versioning.loading import Reading
from rag_assets.pipeline.versioning.staging import LONGEST_ID, short_id
from rag_assets.pipeline.versioning.terms import Terms, UnreadableTerms, has_terms, read_terms
from rag_assets.pipeline.versioning.transforms import Transforms
from rag_assets.store.queries import items, merge
from rag_assets.store.queries.items import ParsedRow

# The most parsing that a kill can lose, and the most text that is held in memory.
COMMIT_SECONDS = 2
COMMIT_CHARACTERS = 4_000_000


def read_documents(reading: Reading) -> None:
    run, name = reading.run, reading.source.name
    pending = items.pending_items(run.db, source=name)
    already_parsed = set(items.parsed_paths(run.db, source=name))
    unparsed = [item for item in pending if item.path not in already_parsed]
    for batch in _Parser(reading).batches(unparsed):
        items.copy_parsed_documents(run.db, batch)
        if batch[-1].path != unparsed[-1].path and run.should_pause():
            return
    with run.db.transaction():
        _merge(reading, pending)


def _merge(reading: Reading, pending: list[Item]) -> None:
    db, name, findings = reading.run.db, reading.source.name, reading.findings
    documents = reading.start_merge()
    documents.scope.paths += [item.path for item in pending]
    documents.staged = len(pending)
    findings.freed_ids = items.note_parsed_documents(db, source=name)
    merge.stage_parsed_documents(db, source=name)
    for parsed in items.take_parsing_problems(db, source=name):
        if parsed.problem:
            findings.fail(parsed.path, parsed.problem)
        if parsed.may_pass:
            findings.retry(parsed.path)
        for warning in parsed.warnings:
            findings.fail(parsed.path, warning, warn=True)
    documents.apply(reading.run.at)
    reading.finish(documents.scope.paths)


class _Parser:
    def __init__(self, reading: Reading) -> None:
        assert isinstance(reading.source, DocumentSource)
        self._run = reading.run
        self._source = reading.source
        self._connector = reading.run.connector(reading.source)
        self._transforms = Transforms(reading.source, reading.run.deployment.folder)

    def batches(self, unparsed: list[Item]) -> Iterator[list[ParsedRow]]:
        batch: list[ParsedRow] = []
        characters, started = 0, time.monotonic()
        for done, item in enumerate(unparsed, 1):
            batch.append(self._parse(item))
            characters += len(batch[-1].content or "")
            self._run.options.progress(f"Reading {self._source.name}", done, len(unparsed))
            if (
                done == len(unparsed)
                or characters > COMMIT_CHARACTERS
                or time.monotonic() > started + COMMIT_SECONDS
            ):
                yield batch
                batch, characters, started = [], 0, time.monotonic()

    def _parse(self, item: Item) -> ParsedRow:
        row = ParsedRow(self._run.tenant.id, self._source.name, item.path, item.checksum)
        try:
            if item.unreadable:
                raise InputError(item.unreadable)
            with self._connector.read(item, {}) as content:
                document = next(iter(content.entries), None)
        except (InputError, SourceUnavailable) as error:
            return row._replace(problem=str(error), may_pass=isinstance(error, SourceUnavailable))
        row = row._replace(source_checksum=content.checksum)
        return self._transformed(row, document) if isinstance(document, ParsedDocument) else row

    def _transformed(self, row: ParsedRow, document: ParsedDocument) -> ParsedRow:
        try:
            kept = (
                self._transforms.document(row.path, document, self._connector.document_reader)
                if self._transforms
                else document
            )
            return self._filled(row, kept) if kept else row
        except UnreadableTerms as error:
            return row._replace(problem=str(error), principals=error.principals)
        except (InputError, SourceUnavailable) as error:
            values = None if document.unreadable_front_matter else self._source.metadata | document.metadata
            return row._replace(
                problem=str(error),
                may_pass=isinstance(error, SourceUnavailable),
                principals=list_after_failure(self._source, values),
            )

    def _filled(self, row: ParsedRow, document: ParsedDocument) -> ParsedRow:
        source = self._source
        metadata = source.metadata | document.metadata
        if document.unreadable_front_matter and (
            key := source.access_from or source.valid_from or source.valid_to
        ):
            raise UnreadableTerms(
                f"Its front matter cannot be read, so its `{key}` is unknown and it was not published. "
                "Correct the front matter.",
                [] if source.access_from else None,
            )
        terms = read_terms(source, metadata) if has_terms(source) else Terms()
        if document.id and len(document.id) > LONGEST_ID:
            raise InputError(f"Its `id` is longer than {LONGEST_ID} characters. Shorten it.")
        body = canonical_json(
            {
                "title": document.title,
                "format": document.format,
                "tags": sorted({*source.tags, *document.tags}),
                "metadata": metadata,
                "links": document.links,
            }
        )
        return row._replace(
            warnings=list(document.warnings),
            wanted_id=document.id or short_id(row.path.removesuffix(PurePosixPath(row.path).suffix)),
            explicit_id=bool(document.id),
            checksum=digest(body, document.content),
            principals=terms.principals,
            dated_from=terms.dated_from,
            expires_at=terms.expires_at,
            body=body,
            content=document.content,
        )
