"""Read access to one tenant."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from unicodedata import normalize
from uuid import UUID

from rag_assets.errors import RagAssetsError
from rag_assets.store.database import Database
from rag_assets.store.pool import Pool
from rag_assets.times import Time, parse_time

END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Reader:
    pool: Pool
    tenant_id: UUID
    pruned_before: datetime | None = None
    # The served model's settings. None until the tenant's first sync.
    model: dict[str, Any] | None = None

    @classmethod
    def find(cls, pool: Pool, name: str, tenant_id: UUID | None) -> "Reader | None":
        with pool.transaction() as db:
            found = db.one("find_tenant", name=as_text(name), id=tenant_id)
        return cls(pool, *found) if found else None

    @contextmanager
    def transaction(self, *, one_snapshot: bool = False) -> Iterator[Database]:
        with self.pool.transaction() as connection:
            db = connection.for_tenant(self.tenant_id)
            if one_snapshot:
                db.run("use_one_snapshot")
            db.run("prepare_reading")
            yield db

    def moment(self, as_of: Time | None) -> datetime:
        """With no time, whatever is open: that does not depend on whose clock is ahead."""
        if as_of is None:
            return END_OF_TIME
        moment = parse_time(as_of)
        if self.pruned_before and moment < self.pruned_before:
            raise RagAssetsError(
                f"History before {self.pruned_before.isoformat()} was pruned. Ask for a later time."
            )
        return moment


def as_text(given: str) -> str:
    """As stored text is spelled, without what Postgres cannot take."""
    return normalize("NFC", re.sub("[\0\ud800-\udfff]", " ", given))
