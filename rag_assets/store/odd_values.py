"""Postgres has values that Python lacks, such as the date `infinity`. One of them would stop a whole query."""

from typing import Any

from psycopg import Connection, DataError
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.postgres import adapters
from psycopg.pq import Format

TYPES = ("date", "time", "timetz", "timestamp", "timestamptz", "interval", "json", "jsonb")


class ValueOrText(Loader):
    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = adapters.get_loader(oid, Format.TEXT)
        assert usual
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> Any:
        try:
            return self._usual.load(data)
        except (DataError, OverflowError, RecursionError, ValueError):
            return bytes(data).decode()


def read_odd_values_as_text(connection: object) -> None:
    """For the connection of a user's query. Another driver's is left as it is."""
    if isinstance(connection, Connection):
        for name in TYPES:
            connection.adapters.register_loader(name, ValueOrText)
