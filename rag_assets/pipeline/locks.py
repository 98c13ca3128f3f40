"""A tenant has one writer at a time. Its lock ends with the holder's connection."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rag_assets.store.database import Database

log = logging.getLogger(__name__)


@contextmanager
def tenant_lock(db: Database) -> Iterator[None]:
    """Waits for the tenant's other writer, and keeps the served model from changing."""
    if not db.value("try_lock_tenant"):
        log.info("Waiting for another run on this tenant to finish.")
        db.run("lock_tenant")
    with db.holding("unlock_tenant"):
        db.run("share_model_lock")
        with db.holding("unshare_model_lock"):
            yield


@contextmanager
def lock_if_idle(db: Database) -> Iterator[bool]:
    """False if a run is working on the tenant."""
    if db.value("try_lock_tenant"):
        with db.holding("unlock_tenant"):
            yield True
    else:
        yield False
