"""What the sensor asks of each tenant: has anything changed, and is it time for a run?"""

from typing import Any, NamedTuple

from rag_assets.config.settings import Tenant
from rag_assets.deployment import Deployment
from rag_assets.pipeline.registration import register_tenant
from rag_assets.pipeline.run import Options, Run
from rag_assets.pipeline.stages.scan import scan_sources
from rag_assets.store.database import Database

# A slower source is left for a run to look at, since a tick is cut off after a minute.
PATIENCE_SECONDS = 10


class Outlook(NamedTuple):
    """`unreported` is what the stages of a direct sync did. It is given out once."""

    wants_run: bool
    unreported: dict[str, Any]


def watch(deployment: Deployment, tenant: Tenant, db: Database) -> Outlook:
    """`db` must hold the tenant's lock. An outlook that wants a run counts as an attempt."""
    if register_tenant(db, tenant).replayed_commit is not None:
        return Outlook(False, {})
    scan_sources(Run(deployment, tenant, db, Options(scan="poll")), PATIENCE_SECONDS)
    state = db.one("tenant_state")
    due = state.outstanding_since is not None and (state.retry_at or state.now) <= state.now
    if due:
        db.run("count_attempt")
    if state.unreported:
        db.run("forget_unreported")
    return Outlook(due, state.unreported or {})
