"""How soon a change is served under `dev`, and what Dagster adds to `sync`.

python -m benchmarks.dev_latency
"""

import sys
import time
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.harness import Figures, new_project, timed
from tests.support.dagster import process_group
from tests.support.project import DOCS, Project, wait_for
from tests.support.servers import free_port

FILES = 200
SAVES = 9
DATED_CHANGES = 3
SYNCS = 5


def wait_until_served(project: Project, word: str) -> float:
    wait_for(lambda: project.serves(word))
    return time.time()


def delays_after_saving(project: Project) -> list[float]:
    delays = []
    for save in range(SAVES):
        time.sleep(5 + 5 * save / SAVES)  # lands each save at another point between two ticks
        saved = time.time()
        project.write("docs/rota.md", f"The pager code is save-{save}.")
        delays.append(wait_until_served(project, f"save-{save}") - saved)
    return delays


def delays_after_the_date(project: Project) -> list[float]:
    """Nothing is edited between the saves and the dates."""
    dates = [datetime.now(UTC) + timedelta(seconds=60 + 17 * number) for number in range(DATED_CHANGES)]
    for number, date in enumerate(dates):
        project.write(f"docs/{number}.md", f"---\neffective: {date.isoformat()}\n---\nIt is dated-{number}.")
    return [wait_until_served(project, f"dated-{n}") - date.timestamp() for n, date in enumerate(dates)]


def added_by_dagster(project: Project, *, after_an_edit: bool) -> float:
    def seconds(*flags: str) -> float:
        if after_an_edit:
            project.write("docs/rota.md", f"The pager code is {time.time()}.")
        return timed(project, "sync", *flags).seconds

    return median(seconds() - seconds("--direct") for _ in range(SYNCS))


def main() -> int:
    figures = Figures()
    with new_project() as project:
        with_default_settle = {key: value for key, value in DOCS.items() if key != "settle"}
        project.tenant("acme", with_default_settle | {"valid_from": "effective"})
        for number in range(FILES):
            project.write(f"docs/{number}.md", f"# Page {number}\n\nGate {number} opens at nine.")
        project.run("sync")
        figures.add(
            "`sync` over `--direct`, no change, s", added_by_dagster(project, after_an_edit=False), most=0.1
        )
        figures.add(
            "`sync` over `--direct`, one edit, s", added_by_dagster(project, after_an_edit=True), most=1.5
        )
        with process_group(project.command("dev", "--port", free_port()), project.folder / "dev.log"):
            project.write("docs/rota.md", "Dagster has started.")
            wait_until_served(project, "Dagster has started")
            delays = delays_after_saving(project)
            figures.add("saved to served under `dev`, median s", median(delays), most=6)
            figures.add(f"the slowest of {SAVES}, s", max(delays))
            delays = delays_after_the_date(project)
            figures.add(f"its date to served, the slowest of {DATED_CHANGES}, s", max(delays), most=15)
            figures.add("the soonest, s", min(delays), least=0)
    return figures.missed


if __name__ == "__main__":
    sys.exit(main())
