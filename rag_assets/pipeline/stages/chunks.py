"""Chunks: cut every new version, and open or close only the chunks in which it differs from the last."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from itertools import groupby
from typing import Any
from uuid import UUID, uuid4

from rag_assets import providers
from rag_assets.chunking import Chunk, chunk_document
from rag_assets.digests import canonical_json
from rag_assets.errors import UsageError
from rag_assets.parsed import Json
from rag_assets.pipeline.alignment import place_chunks
from rag_assets.pipeline.paging import pages
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.templates import describe, fill

PAGE_BYTES = 2_000_000
BYTES_PER_VERSION = 500
LARGE_LOAD = 5000


@dataclass
class Stored:
    chunk_id: UUID
    chunk_index: int
    text_hash: bytes
    metadata: Json
    # Content, token count, recipe and valid_from, for a chunk that is not in the database yet.
    unwritten: tuple[str, int, str, datetime] | None = None
    valid_to: datetime | None = None
    last_version: int | None = None


def sync_chunks(run: Run) -> None:
    states = run.source_states()
    recipes = {
        name: recipe for name, recipe in run.chunking_recipes().items() if states[name].chunked_with != recipe
    }
    if not recipes:
        return
    run.db.run("save_chunking_recipes", recipes=dict.fromkeys(recipes))
    cutter = Cutter(run, recipes)
    counts = run.tallies["chunks"].counts
    with run.db.stream("versions_to_chunk", recipes=recipes) as versions:
        for page in pages(versions, lambda version: version.size + BYTES_PER_VERSION, PAGE_BYTES):
            if counts["versions"] and run.should_pause():
                return
            with run.db.transaction():
                cutter.cut_page(page)
            counts["versions"] += len(page)
            run.options.progress("Chunking", counts["versions"], None)
    run.db.run("save_chunking_recipes", recipes=recipes)
    if counts["opened"] > LARGE_LOAD:
        run.db.run("analyze_chunks")


class Cutter:
    def __init__(self, run: Run, recipes: dict[str, str]) -> None:
        self._run = run
        self._recipes = recipes
        self._templates = {source.name: getattr(source, "template", None) for source in run.tenant.sources}
        self._count_tokens: Callable[[str], int] = providers.token_counter(run.project.embedding)
        self._max_tokens = run.project.chunking.max_tokens
        if self._max_tokens > (window := providers.window(run.project.embedding)):
            raise UsageError(f"The model reads only {window} tokens of a text. Lower `chunking.max_tokens`.")

    def cut_page(self, versions: list[Any]) -> None:
        db = self._run.db
        ids = [version.logical_id for version in versions]
        found = db.all("texts_of_versions", ids=ids, versions=[version.version for version in versions])
        records = {(record.logical_id, record.version): record for record in found}
        open_chunks = defaultdict(list)
        for row in db.run("open_chunks", ids=ids):
            open_chunks[row.logical_id].append(Stored(*row[1:]))
        closed: list[Stored] = []
        receipts = []

        def new_rows() -> Iterator[tuple[Any, ...]]:
            for logical_id, group in groupby(versions, lambda version: version.logical_id):
                current, ended = open_chunks[logical_id], list[Stored]()
                for version in group:
                    current = self._advance(current, ended, version, records[logical_id, version.version])
                receipts.append((logical_id, version.version, len(current), self._recipes[version.source]))
                closed.extend(chunk for chunk in ended if not chunk.unwritten)
                yield from (self._row(logical_id, chunk) for chunk in [*ended, *current] if chunk.unwritten)

        # Postgres writes the rows while the next document is being cut.
        db.copy("copy_chunks", new_rows())
        if closed:
            db.run(
                "close_chunks",
                ids=[chunk.chunk_id for chunk in closed],
                times=[chunk.valid_to for chunk in closed],
                versions=[chunk.last_version for chunk in closed],
            )
        columns = map(list, zip(*receipts, strict=True))
        db.run(
            "save_chunk_receipts", **dict(zip(("ids", "versions", "chunks", "recipes"), columns, strict=True))
        )

    def _advance(self, current: list[Stored], ended: list[Stored], version: Any, record: Any) -> list[Stored]:
        """The open chunks after this version. Those that close are added to `ended`."""

        def close(chunks: list[Stored], at: datetime, last_version: int) -> None:
            for chunk in chunks:
                chunk.valid_to, chunk.last_version = at, last_version
            ended.extend(chunks)
            self._run.tallies["chunks"].counts["closed"] += len(chunks)

        seen_before = version.version == version.chunked_version
        if not (seen_before and version.valid_to):
            previous, current = current, self._follow(current, version, record)
            staying = {chunk.chunk_id for chunk in current}
            leaving = [chunk for chunk in previous if chunk.chunk_id not in staying]
            close(leaving, version.valid_from, version.version if seen_before else version.version - 1)
        if version.ends:
            close(current, version.valid_to, version.version)
            return []
        return current

    def _follow(self, previous: list[Stored], version: Any, record: Any) -> list[Stored]:
        recipe = self._recipes[version.source]
        cut = self._cut(record, self._templates[version.source]) if recipe else []
        hashes = [sha256(chunk.content.encode()).digest() for chunk in cut]
        keys = [
            (text_hash, canonical_json(chunk.metadata)) for text_hash, chunk in zip(hashes, cut, strict=True)
        ]
        old = {
            ((chunk.text_hash, canonical_json(chunk.metadata)), chunk.chunk_index): chunk
            for chunk in previous
        }
        current = []
        for chunk, key, index in zip(cut, keys, place_chunks(list(old), keys), strict=True):
            unwritten = (chunk.content, chunk.token_count, recipe, version.valid_from)
            same = old.get((key, index))
            current.append(same or Stored(uuid4(), index, key[0], chunk.metadata, unwritten))
            self._run.tallies["chunks"].counts["kept" if same else "opened"] += 1
        return current

    def _cut(self, record: Any, template: str | None) -> list[Chunk]:
        body = record.body
        if record.kind == "document":
            return chunk_document(record.content, body["format"], self._max_tokens, self._count_tokens)
        if record.kind == "node":
            text = describe(" ".join([*body["labels"], record.logical_id]), body["properties"])
        else:
            text = (
                fill(template, body["fields"]) if template else describe(body["entity_type"], body["fields"])
            )
        return chunk_document(text, "text", self._max_tokens, self._count_tokens)

    def _row(self, logical_id: str, chunk: Stored) -> tuple[Any, ...]:
        assert chunk.unwritten
        content, token_count, recipe, valid_from = chunk.unwritten
        tenant = self._run.tenant
        return (
            *(chunk.chunk_id, tenant.id, logical_id, chunk.chunk_index, chunk.text_hash, chunk.metadata),
            *(content, token_count, recipe, tenant.language, valid_from, chunk.valid_to, chunk.last_version),
        )
