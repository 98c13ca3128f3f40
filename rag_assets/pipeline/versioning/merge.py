"""Gives records of every kind their versions, in three steps: plan, judge and apply. To be used in a transaction."""

from datetime import datetime

from rag_assets.pipeline.run import Run
from rag_assets.pipeline.versioning.apply import apply, write_versions
from rag_assets.pipeline.versioning.judge import judge
from rag_assets.pipeline.versioning.plan import FEW, Plan
from rag_assets.store.queries import plan as steps


def merge(plan: Plan, at: datetime) -> None:
    plan.compare(at)
    judge(plan)
    apply(plan, at)
    steps.drop_plan(plan.run.db)


def close_expired(run: Run, source: str, *, retired: bool = False) -> None:
    """A plan of closings that nothing may hold back. A source is `retired` if it has left the configuration."""
    steps.start_plan(run.db)
    if expired := steps.plan_expiries(run.db, source=source, at=run.at, retired=retired):
        write_versions(run, source, run.at, few=expired <= FEW)
    steps.drop_plan(run.db)
