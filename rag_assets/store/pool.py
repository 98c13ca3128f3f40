"""Connections for reading, shared between threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from psycopg_pool import ConnectionPool

from rag_assets.store.database import Database, configure
from rag_assets.store.failures import connection_options, explained
from rag_assets.store.migrations import require_current_schema


class Pool:
    """Opens on first use. `url` is asked for each new connection, which revives a stopped embedded server."""

    def __init__(self, url: Callable[[], str], size: int, may_migrate: bool) -> None:
        self._url = url
        self._may_migrate = may_migrate
        self._lock = threading.Lock()
        self._opened = False
        self._pool = ConnectionPool[Any](
            kwargs=lambda: connection_options(url()),
            min_size=1,
            max_size=size,
            configure=configure,
            check=ConnectionPool.check_connection,
            open=False,
        )

    def open(self) -> None:
        with self._lock:
            if not self._opened:
                # One plain connection first: a pool would hide why it cannot connect.
                with closing(Database.connect(self._url())) as db:
                    require_current_schema(db, may_migrate=self._may_migrate)
                self._pool.open(wait=True)
                self._opened = True

    @contextmanager
    def transaction(self) -> Iterator[Database]:
        with explained():
            self.open()
            with self._pool.connection() as connection, connection.transaction():
                yield Database(connection)

    def close(self) -> None:
        self._pool.close()
