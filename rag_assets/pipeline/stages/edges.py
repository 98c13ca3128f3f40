"""Edges: those of graph sources, then those that documents' links and tables' columns assert."""

import posixpath
from collections.abc import Iterator
from typing import Any

from rag_assets.config.sources import DocumentSource, Source, TableSource
from rag_assets.parsed import Edge
from rag_assets.pipeline.merge import Merge, short_id
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.stages.documents import sync_documents
from rag_assets.pipeline.stages.graphs import staged_edge, sync_graphs
from rag_assets.pipeline.templates import fill, has_every_value

# What sites and wikis let a link leave out.
IMPLIED_ENDINGS = ("", ".md", ".html", "/readme.md", "/index.md", "/index.html")
ROWS_AT_ONCE = 10_000
CLASH_ROUNDS = 4


def sync_edges(run: Run) -> None:
    sync_graphs(run)
    _derive_outstanding(run)
    # Edges come last, so by now every id that a source gave up is free for the one that wanted it.
    for _ in range(CLASH_ROUNDS):
        if not any(state.clashing and not state.merged for _, state in run.known_sources()):
            break
        sync_documents(run)
        sync_graphs(run)
        _derive_outstanding(run)


def _derive_outstanding(run: Run) -> None:
    for source, state in run.known_sources():
        if not state.edges_derived:
            with run.db.transaction():
                _derive(run, source, state)
                run.db.run("mark_edges_derived", source=source.name)


def _derive(run: Run, source: Source, state: Any) -> None:
    if isinstance(source, TableSource) and not (source.edges or state.open_records.get("edge")):
        return
    merge = Merge(run, source, ["edge"])
    if isinstance(source, DocumentSource):
        documents = run.db.all("document_paths", source=source.name)
        merge.stage((staged_edge(edge, {}) for edge in _links(documents)), None, None, "links/1")
    elif isinstance(source, TableSource):
        with run.db.stream("open_rows", source=source.name) as cursor:
            while rows := cursor.fetchmany(ROWS_AT_ONCE):
                edges = _column_edges(source, rows)
                merge.stage((staged_edge(edge, {}) for edge in edges), None, None, "columns/1")
    # They open and close with the records that assert them, which the guard has already passed.
    merge.apply(state.merged_at, guarded=False)


def _links(documents: list[Any]) -> Iterator[Edge]:
    """A link to a deleted document stays, and dangles, until it is taken out of its text."""
    exact = {document.path: document.logical_id for document in documents if document.open}
    loose = {
        document.path.lower(): document.logical_id for document in sorted(documents, key=lambda d: d.open)
    }
    for document in documents:
        for link in document.links or []:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(document.path), link))
            spellings = (posixpath.normpath(path.lower() + ending) for ending in IMPLIED_ENDINGS)
            target = exact.get(path) or next(filter(None, map(loose.get, spellings)), None)
            if target and target != document.logical_id:
                yield Edge(0, None, document.logical_id, "LINKS_TO", target, {})


def _column_edges(source: TableSource, rows: list[Any]) -> Iterator[Edge]:
    for row in rows:
        for edge in source.edges:
            if has_every_value(edge.to, row.fields):
                yield Edge(0, None, row.logical_id, edge.relation, short_id(fill(edge.to, row.fields)), {})
