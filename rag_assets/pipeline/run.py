"""One run over one tenant: its options, its valid time, and the tally of what it did."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import uuid4

from rag_assets.config.settings import Tenant
from rag_assets.config.sources import Source
from rag_assets.connectors.stores import FileStore, open_store
from rag_assets.deployment import Deployment
from rag_assets.errors import RagAssetsError
from rag_assets.models import Failure
from rag_assets.pipeline.recipes import chunking_recipes
from rag_assets.store.database import Database

INSTANT = timedelta(microseconds=1)
MOST_FAILURES = 1000
Progress = Callable[[str, int, int | None], None]


def no_progress(step: str, done: int, total: int | None) -> None:
    pass


@dataclass(frozen=True)
class Options:
    """`scan` is how hard to look: within each source's `poll_interval` and `settle`, at every
    source now, or at every byte and every served row.
    """

    at: datetime | None = None
    allow_mass_delete: bool = False
    scan: Literal["poll", "now", "full"] = "now"
    time_slice: timedelta | None = None
    replaying: bool = False
    progress: Progress = no_progress


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    changes: list[tuple[str, str]] = field(default_factory=list)


class Run:
    """Exists only while `db` holds the tenant's lock."""

    # The valid time of this run's changes.
    at: datetime

    def __init__(self, deployment: Deployment, tenant: Tenant, db: Database, options: Options) -> None:
        self.deployment = deployment
        self.project = deployment.project
        self.tenant = tenant
        self.db = db
        self.options = options
        self.id = f"direct-{uuid4()}"
        self.tallies: defaultdict[str, Tally] = defaultdict(Tally)
        self.stages_done: set[str] = set()
        self.open_store: Callable[[Source], FileStore] = open_store
        self.paused = False
        self._started = time.monotonic()

    def choose_valid_time(self, state: Any) -> datetime:
        now: datetime = state.now
        latest: datetime | None = state.changed_at
        at = self.options.at
        if at is None:
            return max(now, latest + INSTANT) if latest else now
        if at > now:
            raise RagAssetsError(f"{at.isoformat()} is in the future. Nothing was changed.")
        if latest and at <= latest and not (at == latest and state.unfinished):
            raise RagAssetsError(
                f"{at.isoformat()} is not after the tenant's latest change, at {latest.isoformat()}. "
                "History is only added to, so nothing was changed. Give a later time, or none."
            )
        return at

    def should_pause(self) -> bool:
        """True once the run has had its turn. The sensor then queues another behind the other tenants'."""
        limit = self.options.time_slice
        self.paused = limit is not None and time.monotonic() - self._started > limit.total_seconds()
        return self.paused

    def source_states(self) -> dict[str, Any]:
        return {state.name: state for state in self.db.all("sources")}

    def known_sources(self) -> list[tuple[Source, Any]]:
        """Those that have been scanned, and are still of the kind that is stored, each with its state."""
        states = self.source_states()
        known = ((source, states.get(source.name)) for source in self.tenant.sources)
        return [(source, state) for source, state in known if state and state.kind == source.kind]

    def chunking_recipes(self) -> dict[str, str]:
        recipes = chunking_recipes(self.project, self.tenant)
        return {source.name: recipes[source.name] for source, _ in self.known_sources()}

    def failures(self, *steps: str) -> list[Failure]:
        found = self.db.all("failures", sources=[source.name for source in self.tenant.sources])
        return [Failure.model_validate(row) for row in found if row.step in steps or not steps]

    def replace_failures(self, step: str, source: str | None, failures: list[Failure]) -> None:
        """They are reported by every sync until the same step runs again. None means every source."""
        kept = failures[:MOST_FAILURES]
        if len(failures) > len(kept):
            kept.append(
                Failure(
                    source=source or "", path="…", reason=f"Only the first {len(kept)} failures are listed."
                )
            )
        with self.db.transaction():
            self.db.run(
                "replace_failures",
                step=step,
                source=source,
                sources=[failure.source for failure in kept],
                paths=[failure.path for failure in kept],
                reasons=[failure.reason.replace("\0", "") for failure in kept],
            )
