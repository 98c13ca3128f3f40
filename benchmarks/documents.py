"""A folder of documents: first load, no change, a saved file under `dev`, and ten times the files.

python -m benchmarks.documents FOLDER
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from statistics import median

import psycopg

from benchmarks.harness import Cost, Figures, Prose, new_project, timed
from benchmarks.search import recall
from tests.support.dagster import process_group
from tests.support.project import DOCS, Project, wait_for
from tests.support.servers import free_port

SAMPLE_SECONDS = 0.25


def load(project: Project, folder: Path, copies: int) -> tuple[Cost, float]:
    """Also gives the seconds spent on the HNSW index. Each copy has other words, and so its own vectors."""
    for copy in range(copies):
        for file in folder.rglob("*.md"):
            text = file.read_bytes()
            project.write(f"docs/{copy}/{file.name}", text.replace(b"e ", b"e%d " % copy) if copy else text)
    indexing = 0.0
    with ThreadPoolExecutor(1) as thread, psycopg.connect(project.url, autocommit=True) as observer:
        sync = thread.submit(timed, project, "sync", "--direct")
        while not wait([sync], SAMPLE_SECONDS).done:
            indexing += (
                SAMPLE_SECONDS * observer.execute("SELECT FROM pg_stat_progress_create_index").rowcount
            )
    return sync.result(), indexing


def delays_under_dev(project: Project) -> list[float]:
    project.tenant("acme", {key: value for key, value in DOCS.items() if key != "settle"})
    delays = []
    with process_group(project.command("dev", "--port", free_port()), project.folder / "dev.log"):
        for edit in range(8):
            project.write("docs/rota.md", f"The pager code is {edit}.")
            start = time.perf_counter()
            is_served = "SELECT FROM rag_documents WHERE logical_id = 'rota' AND version = %s"
            wait_for(lambda version=edit + 1, query=is_served: project.sql(query, version))
            delays.append(time.perf_counter() - start)
            time.sleep(3 + edit * 0.7)  # lands each save at another point between two ticks
    return delays[1:]  # the first waits for Dagster to start


def local_model_speed(folder: Path) -> float:
    with new_project() as project:
        del project.config["embedding"]
        project.configure()
        for file in sorted(folder.rglob("*.md"))[::20]:
            project.write(f"docs/{file.name}", file.read_bytes())
        project.sync(dry_run=True)
        start = time.perf_counter()
        return project.sync().embedded_texts / (time.perf_counter() - start)


def main(folder: Path) -> int:
    figures = Figures()
    with new_project() as project:
        usual, indexing = load(project, folder, 1)
        figures.add(f"first load of {len(list(folder.rglob('*.md')))} files, s", usual.seconds)
        figures.add("of which the HNSW index, s", indexing)
        figures.add("its peak memory, MB", usual.megabytes, most=400)
        figures.add(
            "sync with no change, s", median(timed(project, "sync").seconds for _ in range(5)), most=1
        )
        prose = Prose(folder)
        queries = [prose.query() for _ in range(100)]
        figures.add("recall@10 of its index", recall(project, queries, "acme", []), least=0.95)
        delays = delays_under_dev(project)
        figures.add("saved to served under `dev`, median s", median(delays), most=15)
        figures.add(f"the slowest of {len(delays)}, s", max(delays), most=15)
    with new_project() as project:
        tenfold, indexing = load(project, folder, 10)
        figures.add("ten times the files, s", tenfold.seconds)
        figures.add("of which the HNSW index, s", indexing)
        figures.add("growth in time", tenfold.seconds / usual.seconds, most=12)
        figures.add("its peak memory, MB", tenfold.megabytes, most=400)
    figures.add("the local model, chunks/s", local_model_speed(folder))
    return figures.missed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
