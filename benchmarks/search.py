"""Latency and recall with 100,000 chunks in one tenant, beside a tenant of 1,000.

python -m benchmarks.search FOLDER
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

from benchmarks.harness import DIMENSIONS, Figures, Prose, new_project, percentile
from rag_assets.providers.openai import OpenAIEmbedder
from tests.support.embedding_service import embed
from tests.support.project import DOCS, Project

SECTIONS = 50
QUERIES = 200
# Adding zero keeps Postgres from using the index.
EXACT = """
    SELECT c.embedding <=> %s::vector FROM rag_chunks c JOIN rag_documents d ON d.id = c.document_id
    WHERE c.tenant_id = %s AND d.tags @> %s::text[] ORDER BY (c.embedding <=> %s::vector) + 0 LIMIT 10"""


def load(project: Project, prose: Prose) -> None:
    """One document in a hundred is tagged. One in ten is rewritten a year later."""
    project.tenant("small", DOCS | {"path": "small"})
    for n in range(1000 // SECTIONS):
        project.write(f"small/{n}.md", prose.document(SECTIONS))
    for year, step in [(2020, 1), (2021, 10)]:
        for n in range(0, 100_000 // SECTIONS, step):
            project.write(
                f"docs/{n}.md",
                ("---\ntags: [rare]\n---\n" if n % 100 == 1 else "") + prose.document(SECTIONS),
            )
        project.run("sync", "--direct", "--at", f"{year}-01-01")


@contextmanager
def free_embeddings() -> Iterator[None]:
    vector_of = cache(lambda text: embed([text], "small", DIMENSIONS)[0])
    with patch.object(OpenAIEmbedder, "embed_query", lambda _, text: vector_of(text)):
        yield


def p95_milliseconds(project: Project, queries: list[str], **options: Any) -> float:
    times = []
    for query in queries:
        start = time.perf_counter()
        project.kb.search(query, "acme", k=10, **options)
        times.append(1000 * (time.perf_counter() - start))
    return percentile(times, 0.95)


def recall(project: Project, queries: list[str], tenant: str, tags: list[str]) -> float:
    """A hit counts if it is as near as the tenth of an exact scan."""
    tenant_id, shares = project.tenant_id(tenant), []
    for query in queries:
        vector = str(embed([query], "small", DIMENSIONS)[0].tolist())
        (tenth,) = project.sql(EXACT, vector, tenant_id, tags, vector)[-1]
        hits = project.kb.search(query, tenant, mode="vector", k=10, tags=tags)
        shares.append(sum(hit.distance <= tenth + 1e-6 for hit in hits) / 10)
    return fmean(shares)


def measure(project: Project, warm_up: list[str], queries: list[str]) -> int:
    figures = Figures()
    figures.add("chunks in the large tenant", project.kb.status("acme").tenants["acme"].chunks["ready"])
    with free_embeddings():
        p95_milliseconds(project, warm_up)
        for name, most, options in [
            ("vector", 20, {"mode": "vector"}),
            ("lexical", None, {"mode": "lexical"}),
            ("hybrid", 150, {}),
            ("hybrid, under a filter that keeps 1%", None, {"tags": ["rare"]}),
            ("hybrid, as of a past date", 500, {"as_of": "2020-06-01"}),
        ]:
            figures.add(f"{name}, p95 ms", p95_milliseconds(project, queries, **options), most=most)
        for name, tenant, tags in [
            ("large", "acme", []),
            ("small", "small", []),
            ("large, 1% filter", "acme", ["rare"]),
        ]:
            figures.add(f"recall@10, {name}", recall(project, queries[:100], tenant, tags), least=0.95)
    return figures.missed


if __name__ == "__main__":
    prose = Prose(Path(sys.argv[1]))
    with new_project() as project:
        load(project, prose)
        sys.exit(measure(project, *([prose.query() for _ in range(QUERIES)] for _ in range(2))))
