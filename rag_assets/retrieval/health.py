"""How a tenant stands, and whether what is stored keeps the invariants."""

from collections import Counter

from rag_assets.config.settings import Tenant
from rag_assets.models import Failure, TenantStatus, Violation
from rag_assets.store.database import Database
from rag_assets.store.verification import CHECKS, find_problems

MOST_VIOLATIONS = 1000


def tenant_status(db: Database, settings: Tenant | None) -> TenantStatus:
    state = db.one("tenant_state")
    if state is None:
        return TenantStatus(tenant_id=db.tenant_id, warnings=["It has not been synced yet."])
    sources = db.all("sources")
    configured = {source.name for source in (settings.sources if settings else sources)}
    retired = {source.name for source in sources} - configured
    dangling = db.one("dangling_edges")
    warnings = [f"The source {name} is not in the configuration. Its data is kept." for name in sorted(retired)]
    if dangling:
        warnings.append(
            f"{dangling.total} dangling edges lead to no open record, such as {dangling.logical_id} "
            f"(to {dangling.missing})."
        )
    return TenantStatus(
        tenant_id=db.tenant_id,
        records=sum((Counter(source.open_records) for source in sources), Counter[str]()),
        chunks=dict(db.all("count_served_chunks")),
        last_sync=state.last_sync,
        lag_seconds=(state.now - (state.outstanding_since or state.now)).total_seconds(),
        dangling_edges=dangling.total if dangling else 0,
        failures=[Failure.model_validate(row) for row in db.all("failures") if row.source not in retired],
        warnings=warnings,
    )


def violations(db: Database, tenant: str) -> list[Violation]:
    return [
        Violation(tenant=tenant, check=check, logical_id=found.logical_id, problem=found.problem)
        for check in CHECKS
        for found in find_problems(db, check, thorough=True)[:MOST_VIOLATIONS]
    ]
