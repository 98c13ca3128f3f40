"""Searches beside LanceDB, on the same chunks, vectors and queries. It needs `peers/requirements-lancedb.txt`.

python benchmarks/compare/search.py RFCS --database-url URL_OF_AN_EMPTY_DATABASE --work FOLDER --chunks 100000

Run it again with the same database and folder to skip the load. Neither time includes embedding the query.
"""

import argparse
import json
import os
import random
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import lancedb
import numpy as np
import psycopg
import pyarrow as pa
from embeddings_server import embed
from lancedb.index import FTS, HnswSq
from pgvector.psycopg import register_vector
from run import DIMENSIONS, embeddings_server

MODEL = "text-embedding-3-small"
SECTIONS = 50
QUERIES = 200
K = 10
QUALITY = {"vector": "recall@10", "lexical": "keyword hits with every word"}
# With such a budget every match is scored. That takes seconds, so few queries are judged by it.
JUDGED_EXACTLY = 50
EXACT_TENTH_SCORE = """
    SELECT ((rag.best_matches(s, rag.keywords(s, %(query)s), 10000, 100000000))[10]).score
    FROM jsonb_populate_record(NULL::rag.scope, jsonb_build_object(
        'tenant', %(tenant)s::uuid, 'all_versions', false, 'corrected', false, 'filtered', false)) s"""
Search = Callable[[str, np.ndarray], list[str]]


def sentences(folder: Path) -> list[str]:
    text = " ".join(
        " ".join(file.read_text(encoding="utf-8").split()) for file in sorted(folder.rglob("*.md"))
    )
    return sorted(set(re.findall(r"(?<=\. )[A-Z][A-Za-z0-9 ,'()-]{40,200}\.", text)))


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def load_product(args: argparse.Namespace, prose: list[str]) -> None:
    """Each section is one chunk."""
    rng = random.Random(args.seed)
    (folder := args.work / "docs").mkdir(parents=True, exist_ok=True)
    for number in range(args.chunks // SECTIONS):
        title = " ".join(rng.choice(prose).rstrip(".").split()[-4:])
        sections = (f"## Part {n}\n\n" + " ".join(rng.sample(prose, 6)) for n in range(SECTIONS))
        (folder / f"{number}.md").write_text(f"# {title}\n\n" + "\n\n".join(sections))
    with embeddings_server() as base_url:
        config = {
            "database_url": args.database_url,
            "embedding": {
                "provider": "openai",
                "model": MODEL,
                "dimensions": DIMENSIONS,
                "base_url": base_url,
            },
            "chunking": {"max_tokens": 256, "title": True},
            "tenants": {"bench": {"sources": [{"name": "docs", "kind": "documents", "path": "docs"}]}},
        }
        (args.work / "rag_assets.yaml").write_text(json.dumps(config))
        env = os.environ | {"OPENAI_API_KEY": "unused"}
        subprocess.run(
            [args.rag_assets, "sync", "--direct"],
            cwd=args.work,
            env=env,
            check=True,
            stdout=subprocess.DEVNULL,
        )


def copy_to_lance(db: psycopg.Connection, folder: Path) -> lancedb.table.Table:
    """Once for each folder, since its indexes take as long to build as ours."""
    lance, done = lancedb.connect(folder), folder / "indexed"
    if not done.exists():
        rows = db.cursor(binary=True).stream("SELECT id::text, content, embedding FROM rag_chunks", size=1000)
        ids, texts, vectors = zip(
            *((id_, text, vector.to_numpy()) for id_, text, vector in rows), strict=True
        )
        column = pa.FixedSizeListArray.from_arrays(pa.array(np.concatenate(vectors, dtype="f4")), DIMENSIONS)
        table = lance.create_table(
            "chunks", pa.table({"id": ids, "text": texts, "vector": column}), mode="overwrite"
        )
        table.create_index("text", config=FTS())
        table.create_index("vector", config=HnswSq(distance_type="cosine", num_partitions=1))
        done.touch()
    return lance.open_table("chunks")


def product(db: psycopg.Connection) -> dict[str, Search]:
    ((tenant,),) = db.execute("SELECT tenant_id FROM rag_documents LIMIT 1")

    def search(query: str | None, vector: np.ndarray | None) -> list[str]:
        rows = db.execute(
            "SELECT chunk_id::text, content FROM rag_search(%s, %s, %s, %s)", [tenant, query, vector, K]
        )
        return [row[0] for row in rows]

    return {
        "vector": lambda _, vector: search(None, vector),
        "lexical": lambda query, _: search(query, None),
        "hybrid": search,
    }


def peer(table: lancedb.table.Table, breadth: int) -> dict[str, Search]:
    def hits(query) -> list[str]:
        return query.limit(K).to_arrow()["id"].to_pylist()

    def near(query):
        return query.distance_type("cosine").ef(breadth).refine_factor(2)

    return {
        "vector": lambda _, vector: hits(near(table.search(vector))),
        "lexical": lambda query, _: hits(table.search(query, query_type="fts")),
        "hybrid": lambda query, vector: hits(
            near(table.search(query_type="hybrid").vector(vector).text(query))
        ),
    }


def judges(
    table: lancedb.table.Table, queries: list[str], probes: np.ndarray
) -> dict[str, Callable[[int, str], bool]]:
    """Whether a hit for the query of that number is one of the ten nearest, and whether it has every word."""
    chunks = table.to_arrow()
    position = {id_: number for number, id_ in enumerate(chunks["id"].to_pylist())}
    scores = probes @ chunks["vector"].combine_chunks().values.to_numpy().reshape(-1, DIMENSIONS).T
    tenths = [np.partition(row, -K)[-K] - 1e-5 for row in scores]
    return {
        "vector": lambda n, hit: bool(scores[n, position[hit]] >= tenths[n]),
        "lexical": lambda n, hit: words(queries[n]) <= words(chunks["text"][position[hit]].as_py()),
    }


def measure(db: psycopg.Connection, table: lancedb.table.Table, queries: list[str], breadth: int) -> None:
    """The systems take turns at each query, and the first half of them warms up."""
    probes = np.stack([embed(query, MODEL, DIMENSIONS) for query in queries])
    systems, is_good = (
        {"rag-assets": product(db), "LanceDB": peer(table, breadth)},
        judges(table, queries, probes),
    )
    print(f"| {table.count_rows():,} chunks | rag-assets | LanceDB | ratio |\n|---|---:|---:|---:|")
    for mode in "vector", "lexical", "hybrid":
        times: dict[str, list[float]] = {system: [] for system in systems}
        good = dict.fromkeys(systems, 0)
        for n, query in enumerate(queries):
            for system, searches in systems.items():
                start = time.perf_counter()
                hits = searches[mode](query, probes[n])
                times[system].append(1000 * (time.perf_counter() - start))
                good[system] += sum(is_good[mode](n, hit) for hit in hits) if mode in is_good else 0
        for name, share in ("median", 50), ("p95", 95):
            ours, theirs = (np.percentile(each[QUERIES:], share) for each in times.values())
            print(f"| {mode}, {name}, ms | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |")
        if mode in QUALITY:
            print(
                f"| {QUALITY[mode]} |",
                *(f"{each / K / len(queries):.3f} |" for each in good.values()),
                "|",
                flush=True,
            )


def share_of_the_best(db: psycopg.Connection, queries: list[str]) -> float:
    """How many of our keyword hits score as well as the tenth best of all chunks."""
    ((tenant,),) = db.execute("SELECT tenant_id FROM rag_documents LIMIT 1")
    db.execute("SET plan_cache_mode = force_custom_plan")
    good = 0
    for query in queries:
        ((tenth,),) = db.execute(EXACT_TENTH_SCORE, {"tenant": tenant, "query": query})
        hits = db.execute("SELECT score FROM rag_search(%s, %s, k => %s)", [tenant, query, K])
        good += sum(score >= tenth - 1e-9 for (score,) in hits)
    return good / K / len(queries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="Markdown files to take sentences from")
    parser.add_argument(
        "--database-url", required=True, help="an empty database, or the one that --work last used"
    )
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--rag-assets", default="rag-assets")
    parser.add_argument("--chunks", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--lance-breadth", type=int, default=300, help="how widely LanceDB searches its graph"
    )
    args = parser.parse_args()

    prose = sentences(args.corpus)
    if not (args.work / "lance/indexed").exists():
        load_product(args, prose)
    rng = random.Random(args.seed + 1)
    chosen = rng.sample(prose, 2 * QUERIES)
    queries = [" ".join(re.findall(r"\w+", sentence)[: rng.randint(5, 12)]) for sentence in chosen]
    with psycopg.connect(args.database_url, autocommit=True) as db:
        db.execute("SET search_path = public, extensions")
        register_vector(db)
        measure(db, copy_to_lance(db, args.work / "lance"), queries, args.lance_breadth)
        print(
            f"| BM25's ten best that are found | {share_of_the_best(db, queries[:JUDGED_EXACTLY]):.3f} | | |"
        )


if __name__ == "__main__":
    main()
