"""A hundred small tenants, then a thousand: deletions, the sensor's tick, and searches during a change of model.

python -m benchmarks.tenants
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from statistics import median

from benchmarks.harness import Figures, new_project, seconds
from benchmarks.search import free_embeddings
from rag_assets import KnowledgeBase
from rag_assets.deployment import Deployment
from rag_assets.orchestration.instance import open_instance
from tests.support.dagster import Daemon
from tests.support.project import DOCS, Project

ROUNDS = 5


def grow_to(project: Project, tenants: int) -> None:
    """All but acme read the same folder of two files."""
    project.write("small/a.md", "Gates open at nine.")
    project.write("small/b.md", "Ferries leave at ten.")
    project.configure(tenants={f"t{n}": {"sources": [DOCS | {"path": "small"}]} for n in range(1, tenants)})
    project.run("sync", "--direct")


def ten_deletions(project: Project) -> float:
    times = []
    for _ in range(ROUNDS):
        files = [project.write(f"docs/{n}.md", f"Note number {n}.") for n in range(40)]
        project.sync()
        for file in files[:10]:
            file.unlink()
        times.append(seconds(project.sync))
    return median(times)


def search_seconds(project: Project) -> float:
    with free_embeddings():
        return median(seconds(lambda: project.kb.search("gates", "t1")) for _ in range(200))


def idle_tick(project: Project) -> float:
    with open_instance(Deployment(project.path)) as instance:
        daemon = Daemon(project, instance)
        while daemon.tick().asset_events:
            pass
        return median(seconds(daemon.tick) for _ in range(3))


def slowest_search_during_swap(project: Project, tenants: int) -> float:
    project.configure(embedding={"model": "large", "dimensions": 512})
    slowest = 0.0
    with KnowledgeBase.connect(project.url) as app, ThreadPoolExecutor(1) as thread:
        app.search("gates", "t1")
        swap = thread.submit(project.run, "sync", "--direct")
        for n in cycle(range(1, tenants)):
            slowest = max(slowest, seconds(lambda n=n: app.search("gates", f"t{n}")[0]))
            if swap.done():
                break
            time.sleep(0.05)
        swap.result()
    assert project.sql("SELECT DISTINCT vector_dims(embedding) FROM rag_chunks") == [(512,)]
    return slowest


def main() -> int:
    figures = Figures()
    with new_project() as project:
        grow_to(project, 100)
        deletions, search = ten_deletions(project), search_seconds(project)
        figures.add("ten deletions among 100 tenants, ms", deletions * 1000)
        grow_to(project, 1000)
        figures.add("among 1,000, against that", ten_deletions(project) / deletions, most=2)
        figures.add("a search among 1,000 tenants, against 100", search_seconds(project) / search, most=1.5)
        figures.add(
            "the slowest search during a change of model, s",
            slowest_search_during_swap(project, 1000),
            most=1,
        )
        figures.add("an idle sensor tick, s", idle_tick(project), most=10)
    return figures.missed


if __name__ == "__main__":
    sys.exit(main())
