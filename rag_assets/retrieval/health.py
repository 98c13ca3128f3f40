"""How a tenant stands, and whether what is stored keeps the invariants."""

from collections import Counter

from rag_assets.config.settings import Tenant
from rag_assets.config.tenants import BrokenTenant
from rag_assets.models import Failure, TenantStatus, Violation
from rag_assets.retrieval.directory import Entry
from rag_assets.store.database import Database
from rag_assets.store.verification import CHECKS, find_problems

MOST_VIOLATIONS = 1000


def status(entry: Entry) -> TenantStatus:
    settings = entry.settings if isinstance(entry.settings, Tenant) else None
    if entry.reader:
        with entry.reader.transaction(one_snapshot=True) as db:
            stored = _stored_status(db, settings)
    else:
        stored = TenantStatus(
            tenant_id=settings.id if settings else None, warnings=["It has not been synced yet."]
        )
    broken = [Failure(reason=entry.settings.reason)] if isinstance(entry.settings, BrokenTenant) else []
    retired = ["It is not in the configuration. Its data is kept."] if entry.retired else []
    return stored.model_copy(
        update={"failures": broken + stored.failures, "warnings": retired + stored.warnings}
    )


def _stored_status(db: Database, settings: Tenant | None) -> TenantStatus:
    state = db.one("tenant_state")
    sources = db.all("sources")
    configured = {source.name for source in (settings.sources if settings else sources)}
    retired = {source.name for source in sources} - configured
    dangling = db.one("dangling_edges")
    warnings = [
        f"The source {name} is not in the configuration. Its data is kept." for name in sorted(retired)
    ]
    empty = [source.name for source in sources if source.merged and not any(source.open_records.values())]
    warnings += [f"The source {name} has no records." for name in empty if name not in retired]
    if dangling:
        warnings.append(
            f"Dangling edges, which lead to no open record: {dangling.total}, such as {dangling.logical_id} "
            f"(to {dangling.missing})."
        )
    return TenantStatus(
        tenant_id=db.tenant_id,
        records=sum((Counter(source.open_records) for source in sources), Counter[str]()),
        chunks=dict(db.all("count_served_chunks")),
        last_sync=state.last_sync,
        lag_seconds=state.lag.total_seconds(),
        dangling_edges=dangling.total if dangling else 0,
        failures=[Failure.model_validate(row) for row in db.all("failures", sources=list(configured))],
        warnings=warnings,
    )


def violations(entry: Entry) -> list[Violation]:
    if entry.reader is None:
        return []
    with entry.reader.transaction(one_snapshot=True) as db:
        return [
            Violation(tenant=entry.name, check=check, logical_id=found.logical_id, problem=found.problem)
            for check in CHECKS
            for found in find_problems(db, check, thorough=True)[:MOST_VIOLATIONS]
        ]
