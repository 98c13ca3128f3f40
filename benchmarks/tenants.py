"""Two hundred tenants of fifty files: the sensor's tick, and a tenant's search among the others.

python -m benchmarks.tenants FOLDER
"""

import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import Figures, Prose, new_project
from benchmarks.search import free_embeddings
from rag_assets.deployment import Deployment
from rag_assets.orchestration.instance import open_instance
from tests.support.dagster import Daemon
from tests.support.project import DOCS, Project

TENANTS = 200
FILES = 50


def add_tenants(project: Project, prose: Prose, count: int) -> None:
    prose.random.seed(0)
    project.config["tenants"] = {f"t{n}": {"sources": [DOCS | {"path": f"t{n}"}]} for n in range(count)}
    project.configure()
    for name in project.config["tenants"]:
        for n in range(FILES):
            project.write(f"{name}/{n}.md", prose.document(4))
    project.run("sync", "--direct")


def search_milliseconds(projects: list[Project], queries: list[str]) -> list[float]:
    """The projects take turns, so that noise falls on both."""
    times: list[list[float]] = [[] for _ in projects]
    with free_embeddings():
        for query in queries:
            for project, taken in zip(projects, times, strict=True):
                start = time.perf_counter()
                project.kb.search(query, "t0")
                taken.append(1000 * (time.perf_counter() - start))
    return [median(taken) for taken in times]


def main(prose: Prose) -> int:
    figures = Figures()
    with new_project() as alone, new_project() as crowded:
        add_tenants(alone, prose, 1)
        add_tenants(crowded, prose, TENANTS)
        single, among_others = search_milliseconds([alone, crowded], [prose.query() for _ in range(300)])
        figures.add("hybrid search alone, median ms", single)
        figures.add(f"among {TENANTS} tenants, as a multiple", among_others / single, most=1.5)
        with open_instance(Deployment(crowded.path)) as instance:
            daemon, ticks = Daemon(crowded, instance), []
            while daemon.tick().asset_events:
                pass
            for _ in range(3):
                start = time.perf_counter()
                assert daemon.due() == []
                ticks.append(time.perf_counter() - start)
            figures.add("an idle sensor tick, s", median(ticks), most=10)
            crowded.write("t7/0.md", "Edited.")
            figures.add(
                "runs in three ticks after one edit",
                sum(len(daemon.step()) for _ in range(3)),
                least=1,
                most=1,
            )
    return figures.missed


if __name__ == "__main__":
    sys.exit(main(Prose(Path(sys.argv[1]))))
