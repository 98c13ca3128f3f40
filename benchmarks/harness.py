"""What the benchmarks share: a project, timing, text, and a table of figures against their targets."""

import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from rag_assets.store import embedded
from tests.support.embedding_service import EmbeddingService
from tests.support.project import Project

DIMENSIONS = 384
# A small process in between, because a child starts with its parent's peak memory.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


@contextmanager
def new_project() -> Iterator[Project]:
    """On an embedded Postgres of its own, with a stand-in for the embedding service."""
    with tempfile.TemporaryDirectory() as name, EmbeddingService() as service:
        folder = Path(name)
        try:
            url = embedded.ensure_running(folder / ".rag_assets")
            with closing(Project(folder, url, service, DIMENSIONS)) as project:
                yield project
        finally:
            embedded.stop(folder / ".rag_assets")


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def timed(project: Project, *arguments: str) -> Cost:
    printed = subprocess.check_output([sys.executable, "-c", STOPWATCH, *project.command(*arguments)])
    elapsed, peak = map(float, printed.split())
    return Cost(elapsed, peak / (2**20 if sys.platform == "darwin" else 2**10))


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


class Prose:
    """New text with real words: each paragraph is sentences drawn from one of a folder's Markdown files."""

    def __init__(self, folder: Path) -> None:
        self.random = random.Random(0)
        texts = (" ".join(file.read_text(encoding="utf-8").split()) for file in sorted(folder.rglob("*.md")))
        sentences = (re.findall(r"[A-Z][A-Za-z ,'-]{40,200}\.", text) for text in texts)
        self.topics = [found for found in sentences if len(found) >= 20]

    def document(self, sections: int) -> str:
        topic = self.random.choice(self.topics)
        return "\n\n".join(f"# Part {n}\n\n{' '.join(self.random.sample(topic, 5))}" for n in range(sections))

    def query(self) -> str:
        words = self.random.choice(self.random.choice(self.topics)).split()
        return " ".join(words[: self.random.randint(5, 12)])


class Figures:
    """Prints Markdown rows as they are measured. `missed` is the exit code."""

    def __init__(self) -> None:
        self.missed = 0
        print("| figure | measured | target |\n|---|---:|---:|")

    def add(self, name: str, value: float, *, most: float | None = None, least: float | None = None) -> None:
        target = f"≤ {most:,}" if most is not None else f"≥ {least:,}" if least is not None else ""
        if (most is not None and value > most) or (least is not None and value < least):
            self.missed, target = 1, f"{target}, MISSED"
        print(f"| {name} | {f'{value:,.0f}' if value >= 100 else f'{value:.3g}'} | {target} |", flush=True)
