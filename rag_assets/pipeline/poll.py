"""What the sensor asks of each tenant: has anything changed, and is it time for a run?"""

from contextlib import closing
from typing import NamedTuple

from rag_assets.config.settings import Tenant
from rag_assets.deployment import Deployment
from rag_assets.pipeline.registration import register_tenant
from rag_assets.pipeline.run import Options, Run
from rag_assets.pipeline.runner import StageReport
from rag_assets.pipeline.scanning import scan_sources
from rag_assets.store.database import Database
from rag_assets.store.queries import tenants

# A slower source is left for a run to look at, since a tick is cut off after a minute.
PATIENCE_SECONDS = 10


class PollResult(NamedTuple):
    """`unreported` is what the stages of a direct sync did. It is given out once."""

    wants_run: bool
    unreported: dict[str, StageReport]


def poll(deployment: Deployment, tenant: Tenant, db: Database) -> PollResult:
    """`db` must hold the tenant's lock. A result that wants a run counts as an attempt."""
    if register_tenant(db, tenant, deployment).replayed_commit is not None:
        return PollResult(False, {})
    with closing(Run(deployment, tenant, db, Options(scan="poll"))) as run:
        scan_sources(run, PATIENCE_SECONDS)
        state = run.tenant_state()
    due = state.outstanding_since is not None and (state.retry_at or state.now) <= state.now
    if due:
        tenants.count_attempt(db)
    if state.unreported:
        tenants.forget_unreported(db)
    reports = {name: StageReport.model_validate(report) for name, report in (state.unreported or {}).items()}
    return PollResult(due, reports)
