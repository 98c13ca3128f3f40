"""Connections for reading, shared between threads."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from psycopg_pool import ConnectionPool

from rag_assets.store.database import Database, configure
from rag_assets.store.failures import connection_options, explained
from rag_assets.store.migrations import require_current_schema


class Pool:
    def __init__(self, url: str, size: int, *, may_migrate: bool) -> None:
        # One plain connection first: a pool would hide why it cannot connect.
        with closing(Database.connect(url)) as db:
            require_current_schema(db, may_migrate=may_migrate)
        self._pool = ConnectionPool(
            kwargs=connection_options(url),
            min_size=1,
            max_size=size,
            configure=configure,
            check=ConnectionPool.check_connection,
            open=True,
        )

    @contextmanager
    def transaction(self) -> Iterator[Database]:
        with explained(), self._pool.connection() as connection, connection.transaction():
            yield Database(connection)

    def close(self) -> None:
        self._pool.close()
