"""The embedding service's rate limits, shared through Postgres by every run on every machine."""

import threading
from datetime import timedelta
from time import sleep

from rag_assets.config.embedding import Embedding
from rag_assets.store.database import Database
from rag_assets.store.queries.vectors import reserve_allowance
from rag_assets.store.writer import connect_writer


class RateLimit:
    """Has a connection of its own, because requests are made while the run's is busy writing."""

    def __init__(self, url: str, settings: Embedding) -> None:
        self._url = url
        self._settings = settings
        self._lock = threading.Lock()
        self._db: Database | None = None

    def wait(self, tokens: int) -> None:
        self._wait_for("requests", 1, self._settings.requests_per_minute)
        self._wait_for("tokens", tokens, self._settings.tokens_per_minute)

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()

    def _wait_for(self, unit: str, amount: int, per_minute: int | None) -> None:
        if per_minute is None:
            return
        with self._lock:
            self._db = self._db or connect_writer(self._url)
            seconds = reserve_allowance(
                self._db,
                name=f"{self._settings.model}/{unit}",
                cost=timedelta(minutes=amount / per_minute),
            )
        sleep(max(seconds, 0))
