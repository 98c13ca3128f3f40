"""Kills fifty syncs at random points while a consumer reads the feed and both targets follow it.

python -m benchmarks.feed_soak [SEED]
"""

import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import Figures, new_project, timed
from tests.support.bolt import bolt_server
from tests.support.project import DOCS, Project

KILLS = 50
DOCUMENTS = 40
QDRANT = {"name": "vectors", "kind": "qdrant", "path": "qdrant", "collection": "kb"}


def edit(project: Project, chance: random.Random) -> None:
    for number in chance.sample(range(DOCUMENTS), 10):
        text = f"Edition {chance.random()}. See [this]({chance.randrange(DOCUMENTS)}.md)."
        file = project.write(f"docs/{number}.md", text)
        if chance.random() < 0.15:
            file.unlink()


def consume(project: Project, stop: threading.Event) -> list[int]:
    """The numbers that a consumer gets if it only ever asks for what follows the last."""
    seen = [0]
    while True:
        stopping = stop.wait(0.05)
        seen += [event.sequence for event in project.kb.changes(after=seen[-1])]
        if stopping:
            return seen[1:]


def main(seed: int) -> int:
    figures, chance, stop = Figures(), random.Random(seed), threading.Event()
    with new_project() as project, bolt_server() as neo4j, ThreadPoolExecutor(1) as thread:
        # Its documents are nearly the same, and would be held.
        project.tenant("acme", DOCS | {"review": "never"})
        project.configure(targets=[QDRANT, neo4j])
        for _ in range(3):
            edit(project, chance)
            duration = timed(project, "sync", "--direct", "--allow-mass-delete").seconds
        consumer, kills = thread.submit(consume, project, stop), 0
        try:
            while kills < KILLS:
                edit(project, chance)
                command = project.command("sync", "--direct", "--allow-mass-delete")
                with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                    time.sleep(duration * chance.uniform(0.15, 1.05))
                    process.kill()
                kills += process.returncode == -9
            project.sync(allow_mass_delete=True)
        finally:
            stop.set()
        everything = [event.sequence for event in project.kb.changes()]
        figures.add("kills", kills)
        figures.add("entries in the feed", len(everything))
        figures.add("entries that the consumer missed", len(set(everything) - set(consumer.result())), most=0)
        figures.add(
            "violations, with records that differ in a target", len(project.kb.verify().violations), most=0
        )
    return figures.missed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 0))
