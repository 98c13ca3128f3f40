"""A table of a million rows, and three hops from the busiest node of a graph.

python -m benchmarks.records GRAPH_FOLDER [PREVIOUS]

PREVIOUS is the `rag-assets` command of another release, to compare the resync with.
"""

import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import Cost, Figures, new_project, timed
from tests.support.project import Project

ORDERS = {"name": "orders", "kind": "table", "path": "orders.csv", "entity_type": "order", "key": "id"}


def sync_orders(project: Project, rows: int, refunded_one_in: int | None = None, **settings: str) -> Cost:
    project.tenant("acme", ORDERS | settings)
    with (project.folder / "orders.csv").open("w") as file:
        file.write("id,customer,country,placed,amount,state\n")
        for n in range(rows):
            state = "refunded" if refunded_one_in and n % refunded_one_in == 0 else "paid"
            file.write(f"{n},Customer {n * 7919 % 50021},PT,2026-01-{n % 28 + 1:02},{n % 9973}.25,{state}\n")
    return timed(project, "sync", "--direct")


def measure_table(figures: Figures, previous: str | None) -> None:
    with new_project() as project:
        project.run("db", "migrate")
        small = sync_orders(project, 100_000)
    with new_project() as project:
        project.run("db", "migrate")
        large = sync_orders(project, 1_000_000)
        figures.add("a million rows, rows/s", 1_000_000 / large.seconds, least=25_000)
        figures.add("its peak memory, MB", large.megabytes, most=500)
        figures.add("growth in time from 100,000 rows", large.seconds / small.seconds, most=12)
        ((before,),) = project.sql("SELECT pg_current_xact_id()::text::bigint")
        resync = sync_orders(project, 1_000_000, 100).seconds
        figures.add("a resync with 1% changed, s", resync)
        ((written,),) = project.sql("SELECT count(*) FROM rag.records WHERE xmin::text::bigint > %s", before)
        figures.add("versions that it closed or wrote", written, most=20_000)
    if previous:
        with new_project() as project:
            project.cli = previous
            sync_orders(project, 1_000_000)
            earlier = sync_orders(project, 1_000_000, 100).seconds
            figures.add("that resync, against the previous release's", resync / earlier, most=0.5)


def measure_dated_table(figures: Figures) -> None:
    with new_project() as project:
        project.run("db", "migrate")
        cost = sync_orders(project, 1_000_000, valid_from="placed")
        figures.add("a million rows with their own dates, rows/s", 1_000_000 / cost.seconds, least=25_000)


def measure_graph(figures: Figures, folder: Path) -> None:
    with new_project() as project:
        project.tenant("acme", {"name": "graph", "kind": "graph", "path": str(folder.resolve())})
        figures.add("loading the graph, s", timed(project, "sync", "--direct").seconds)
        ((hub,),) = project.sql("SELECT mode() WITHIN GROUP (ORDER BY to_id) FROM rag_records")
        times = []
        for _ in range(5):
            start = time.perf_counter()
            reached = len(project.kb.neighbors(hub, depth=3))
            times.append(time.perf_counter() - start)
        figures.add(f"three hops, reaching {reached:,} nodes, s", median(times), most=1)
        figures.add(
            "the same as a whole command, s", timed(project, "neighbors", hub, "--depth", "3").seconds
        )


if __name__ == "__main__":
    figures = Figures()
    measure_table(figures, sys.argv[2] if sys.argv[2:] else None)
    measure_dated_table(figures)
    measure_graph(figures, Path(sys.argv[1]))
    sys.exit(figures.missed)
