"""How a first load grows with `mentions`, and with ten times the files.

python -m benchmarks.documents FOLDER
"""

import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psycopg

from benchmarks.harness import Cost, Figures, new_project, timed
from tests.support.project import DOCS

SAMPLE_SECONDS = 0.25


def load(folder: Path, copies: int, *, mentions: bool = False) -> tuple[Cost, float]:
    """Also gives the seconds spent on the HNSW index. Each copy has other words, and so its own vectors."""
    with new_project() as project:
        project.tenant("acme", DOCS, mentions=mentions)
        for copy in range(copies):
            for file in folder.rglob("*.md"):
                text = file.read_bytes()
                project.write(
                    f"docs/{copy}/{file.name}", text.replace(b"e ", b"e%d " % copy) if copy else text
                )
        indexing = 0.0
        with ThreadPoolExecutor(1) as thread, psycopg.connect(project.url, autocommit=True) as observer:
            sync = thread.submit(timed, project, "sync", "--direct")
            while not wait([sync], SAMPLE_SECONDS).done:
                indexing += (
                    SAMPLE_SECONDS * observer.execute("SELECT FROM pg_stat_progress_create_index").rowcount
                )
        return sync.result(), indexing


def main(folder: Path) -> int:
    figures = Figures()
    usual, indexing = load(folder, 1)
    figures.add(f"first load of {len(list(folder.rglob('*.md')))} files, s", usual.seconds)
    figures.add("of which the HNSW index, s", indexing)
    linked, _ = load(folder, 1, mentions=True)
    figures.add("with `mentions`, against that load", linked.seconds / usual.seconds, most=1.3)
    tenfold, indexing = load(folder, 10)
    figures.add("ten times the files, s", tenfold.seconds)
    figures.add("of which the HNSW index, s", indexing)
    figures.add("growth in time", tenfold.seconds / usual.seconds, most=12)
    figures.add("its peak memory, MB", tenfold.megabytes, most=250)
    return figures.missed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
