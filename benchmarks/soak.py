"""Kills a sync at a random point, a hundred times, while a reader watches.

python -m benchmarks.soak [SEED]
"""

import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg

from benchmarks.harness import Figures, new_project, timed
from tests.support.project import Project

KILLS = 100
DOCUMENTS = 40
SERVED = """
    SELECT string_agg(c.content, ' ' ORDER BY c.chunk_index), bool_and(c.embedding IS NOT NULL)
    FROM rag_documents d LEFT JOIN rag_chunks c ON c.document_id = d.id GROUP BY d.id"""


class Writer:
    """Every chunk names itself and its edition, so a reader can tell which text it was served."""

    def __init__(self, project: Project, seed: int) -> None:
        self.project, self.random = project, random.Random(seed)
        self.editions = {n: [0] * 30 for n in range(DOCUMENTS)}
        self.ever_written: set[tuple[str, ...]] = set()

    def edit(self, documents: list[int]) -> None:
        for n in documents:
            editions = [self.random.choice([old, self.random.randrange(40)]) for old in self.editions[n]]
            self.editions[n] = editions
            marks = tuple(
                f"<{n}.{part}.{edition}>"
                for part, edition in enumerate(editions[: self.random.randint(20, 30)])
            )
            self.ever_written.add(marks)
            self.project.write(
                f"docs/{n}.md", "\n\n".join(f"# Part\n\n{mark} {'Some words. ' * 20}" for mark in marks)
            )


def watch(writer: Writer, stop: threading.Event) -> Counter[str]:
    seen: Counter[str] = Counter()
    with psycopg.connect(writer.project.url, autocommit=True) as reader:
        while not stop.wait(0.02):
            documents = reader.execute(SERVED).fetchall()
            seen.update(reads=1, missing=DOCUMENTS - len(documents))
            for text, embedded in documents:
                seen.update(
                    mixed=tuple(re.findall("<.*?>", text or "")) not in writer.ever_written or not embedded
                )
    return seen


def kill_syncs(writer: Writer, durations: dict[tuple[str, ...], float]) -> int:
    """Returns the violations found after the kills. One sync in four is a Dagster run."""
    project, kills, violations = writer.project, 0, 0
    while kills < KILLS:
        writer.edit(writer.random.sample(range(DOCUMENTS), writer.random.randint(5, DOCUMENTS)))
        (command,) = writer.random.choices(list(durations), [3, 1])
        with subprocess.Popen(project.command(*command), stdout=subprocess.DEVNULL) as process:
            time.sleep(durations[command] * writer.random.uniform(0.2, 1.1))
            process.kill()
        assert process.returncode in (0, -9)
        kills += process.returncode == -9
        violations += len(project.kb.verify().violations)
    return violations


def main(seed: int) -> int:
    figures, stop = Figures(), threading.Event()
    with new_project() as project, ThreadPoolExecutor(1) as thread:
        project.configure(embedding={"batch_size": 32})
        writer = Writer(project, seed)
        writer.edit(list(range(DOCUMENTS)))
        project.run("sync")
        watching = thread.submit(watch, writer, stop)
        try:
            durations = {}
            for command in [("sync", "--direct"), ("sync",)]:
                writer.edit(list(range(DOCUMENTS)))
                durations[command] = timed(project, *command).seconds
            violations = kill_syncs(writer, durations)
            project.sync()
        finally:
            stop.set()
        seen = watching.result()
        figures.add("kills", KILLS)
        figures.add("reads of all 40 documents", seen["reads"])
        figures.add("mixed documents seen", seen["mixed"], most=0)
        figures.add("missing documents seen", seen["missing"], most=0)
        figures.add("violations after a kill", violations + len(project.kb.verify().violations), most=0)
        served, expected = project.served(), project.from_scratch()
        differing = sum(served.get(uri) != expected.get(uri) for uri in served | expected)
        figures.add("documents that differ from a first sync", differing, most=0)
    return figures.missed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 0))
