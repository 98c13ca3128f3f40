"""Recall of the vector index on the local model's vectors, and again once half the chunks are one notice.

python -m benchmarks.recall FOLDER
"""

import shutil
import sys
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.harness import Figures, Prose, new_project
from rag_assets.config.embedding import Embedding
from rag_assets.providers import open_embedder
from tests.support.project import DOCS, Project

EMBEDDING = {"provider": "local"}
NOTICE = "This proposal is the property of the project. Do not share it without the team's permission."
NOTICES = {"name": "notices", "kind": "table", "path": "notices.csv", "entity_type": "notice", "key": "id"}


def recall(project: Project, queries: list[str]) -> float:
    """A hit counts if it is as near as the tenth of an exact scan."""
    assert project.sql("SELECT FROM pg_indexes WHERE indexdef LIKE '%hnsw%'"), "too few chunks for an index"
    stored = np.array([vector for (vector,) in project.sql("SELECT embedding::real[] FROM rag_chunks")])
    stored /= np.linalg.norm(stored, axis=1, keepdims=True)
    embedder = open_embedder(Embedding.model_validate(EMBEDDING))
    shares = []
    for query in queries:
        probe = embedder.embed_query(query)
        tenth = np.sort(1 - stored @ probe / np.linalg.norm(probe))[9]
        hits = project.kb.search(query, mode="vector", k=10)
        shares.append(sum(hit.distance <= tenth + 1e-5 for hit in hits) / 10)
    return fmean(shares)


def main(folder: Path) -> int:
    figures, prose = Figures(), Prose(folder)
    queries = [prose.query() for _ in range(200)]
    with new_project() as project:
        project.config["embedding"] = EMBEDDING
        project.configure()
        shutil.copytree(folder, project.folder / "docs", dirs_exist_ok=True)
        chunks = project.sync().embedded_texts
        figures.add(f"recall@10 among {chunks:,} chunks", recall(project, queries), least=0.95)
        project.write("notices.csv", "id\n" + "".join(f"{n}\n" for n in range(chunks)))
        project.tenant("acme", DOCS, NOTICES | {"embed": True, "template": NOTICE})
        project.sync()
        figures.add("with as many copies of one notice", recall(project, queries), least=0.95)
        near = [f"{query}, the property of the project" for query in queries]
        figures.add("for queries that resemble the notice", recall(project, near), least=0.95)
    return figures.missed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
