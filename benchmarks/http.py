"""What HTTP adds to a search over 100,000 chunks, and whether 32 clients get errors beside a sync.

python -m benchmarks.http FOLDER [CHUNKS [SECONDS]]
"""

import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

import httpx

from benchmarks.harness import Figures, Prose, new_project, percentile, seconds
from tests.support.project import Project
from tests.support.serving import SECRET, bearer, serving

SECTIONS = 50
CLIENTS = 32
QUERIES = 200
SEARCH = "/v1/tenants/acme/search"


def search(client: httpx.Client, query: str) -> object:
    return client.get(SEARCH, params={"q": query, "k": 10}).raise_for_status().json()


def measure_overhead(project: Project, client: httpx.Client, queries: list[str], figures: Figures) -> None:
    """Each query is asked both ways, twice over, and only the second round counts."""
    viewer = project.kb.viewed_by(["staff"])
    direct, served = [], []
    for query in queries * 2:
        direct.append(1000 * seconds(partial(viewer.search, query, k=10)))
        served.append(1000 * seconds(partial(search, client, query)))
    direct, served = direct[len(queries) :], served[len(queries) :]
    figures.add("hybrid search in Python, p95 ms", percentile(direct, 0.95))
    figures.add("hybrid search over HTTP, p95 ms", percentile(served, 0.95))
    figures.add("HTTP adds, median ms", median(b - a for a, b in zip(direct, served, strict=True)), most=10)


def measure_load(
    project: Project, client: httpx.Client, prose: Prose, duration: int, figures: Figures
) -> None:
    end = time.monotonic() + duration

    def keep_asking(queries: list[str]) -> Counter[str]:
        outcomes = Counter[str]()
        with httpx.Client(
            base_url=client.base_url, headers=client.headers, trust_env=False, timeout=30
        ) as own:
            for query in cycle(queries):
                if time.monotonic() > end:
                    break
                try:
                    outcomes["answered" if search(own, query) else "error"] += 1
                except httpx.HTTPError:
                    outcomes["error"] += 1
        return outcomes

    syncs = 0
    with ThreadPoolExecutor(CLIENTS) as clients:
        results = clients.map(keep_asking, [[prose.query() for _ in range(QUERIES)] for _ in range(CLIENTS)])
        while time.monotonic() < end:
            for n in range(20):
                project.write(f"docs/{n}.md", prose.document(SECTIONS))
            project.run("sync", "--direct")
            syncs += 1
        outcomes = sum(results, Counter[str]())
    figures.add(f"searches answered for {CLIENTS} clients in {duration} s", outcomes["answered"])
    figures.add("syncs of 20 rewritten files meanwhile", syncs)
    figures.add("errors", outcomes["error"], most=0)


def main(folder: str, chunks: str = "100000", duration: str = "60") -> int:
    prose = Prose(Path(folder))
    with new_project() as project:
        for n in range(int(chunks) // SECTIONS):
            project.write(f"docs/{n}.md", prose.document(SECTIONS))
        project.run("sync", "--direct")
        figures = Figures()
        figures.add("chunks", project.kb.status("acme").tenants["acme"].chunks["ready"])
        with serving(project, SECRET) as client:
            client.headers.update(bearer(principals=["staff"]))
            measure_overhead(project, client, [prose.query() for _ in range(QUERIES)], figures)
            measure_load(project, client, prose, int(duration), figures)
    return figures.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
