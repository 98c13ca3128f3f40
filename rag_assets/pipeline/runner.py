"""Takes a run through the stages, and reports on each."""

import time
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import groupby

from rag_assets.digests import digest
from rag_assets.models import Failure, Model
from rag_assets.pipeline.run import ROWS_SHOWN, Run, ShownChange
from rag_assets.pipeline.stages import STAGES

# Each round lets an id pass from one source to another. A longer chain goes on in the next run.
MOST_ROUNDS = 5


class StageReport(Model):
    """`outages` stop a whole source or the model, not one file, and so fail a Dagster run."""

    materialized: bool
    rows: int
    counts: dict[str, int]
    facts: dict[str, str]
    changes: list[ShownChange]
    failures: list[Failure]
    outages: list[Failure]
    seconds: float
    data_version: str
    run_id: str


def run_stages(run: Run, selected: Collection[str]) -> Iterator[str]:
    """Yields each stage's name once its result is final. One that the run has already done is not done again."""
    chosen = [name for name in STAGES if name in selected or STAGES.load(name).runs_with in selected]
    run.hand_on = partial(_hand_on, run, chosen)
    for _, group in groupby(chosen, lambda name: STAGES.load(name).phase or name):
        phase = list(group)
        due = [name for name in phase if name not in run.stages_done]
        for _ in range(MOST_ROUNDS):
            run.ids_changed_hands = False
            for name in due:
                run_stage(run, name)
            if not run.ids_changed_hands:
                break
        yield from phase


def run_stage(run: Run, name: str) -> None:
    started = time.monotonic()
    STAGES.load(name).work(run)
    run.tallies[name].seconds += time.monotonic() - started
    run.stages_done.add(name)


def stages_before(last: str) -> list[str]:
    names = list(STAGES)
    return names[: names.index(last)]


def has_work_left(run: Run) -> bool:
    return any(STAGES.load(name).is_outstanding(run) for name in STAGES)


def stage_report(run: Run, name: str) -> StageReport:
    summary, tally = STAGES.load(name).summarize(run), run.tallies[name]
    return StageReport(
        materialized=summary.exists,
        rows=summary.rows,
        counts={**summary.counts, **tally.counts, "failures": len(summary.failures)},
        facts=dict(summary.facts),
        changes=tally.changes[:ROWS_SHOWN],
        failures=list(summary.failures[:ROWS_SHOWN]),
        outages=[failure for failure in summary.failures if not failure.path][:ROWS_SHOWN],
        seconds=round(tally.seconds, 3),
        data_version=digest(name, summary.state)[:16],
        run_id=run.id,
    )


def _hand_on(run: Run, stages: Iterable[str], ids: list[str]) -> None:
    for name in stages:
        if take_page := STAGES.load(name).take_page:
            take_page(run, ids)
