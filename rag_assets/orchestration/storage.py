"""Dagster's Postgres storage, made to work on managed servers and behind session poolers. See `dagster.yaml`."""

import os
import re
from functools import cache, lru_cache
from typing import Any, Self, cast

from dagster_postgres import DagsterPostgresStorage
from dagster_postgres.utils import pg_url_from_config, retry_pg_connection_fn
from sqlalchemy import URL, Engine, create_engine, inspect, make_url
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg2 import PGDialect_psycopg2
from sqlalchemy.engine.interfaces import DBAPIConnection

from rag_assets.store.queries.database import prepare_dagster_session

# One of libpq's `options`: `-c name=value` or `--name=value`, with a backslash before each space in the value.
OPTION = re.compile(r"(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)")
# Of the last part of the storage that Dagster creates.
LAST_TABLE = "job_ticks"


class Dialect(PGDialect_psycopg2):
    """Sets the URL's `options` once connected, because a pooler refuses or ignores them at the start."""

    supports_statement_cache = True

    def connect(self, *arguments: Any, **parameters: Any) -> DBAPIConnection:
        options = OPTION.findall(parameters.pop("options", ""))
        connection = super().connect(*arguments, **parameters)
        prepare_dagster_session(
            connection.cursor(),
            names=[name.replace("-", "_") for name, _ in options],
            values=[re.sub(r"\\(.)", r"\1", value) for _, value in options],
        )
        connection.commit()
        return connection


registry.register("postgresql.rag_assets", __name__, Dialect.__name__)


class Storage(DagsterPostgresStorage):
    """Dagster's own opens a connection for every statement, which is most of what starting a run costs."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        url = make_url(pg_url_from_config(config_value)).set(drivername="postgresql+rag_assets")
        engine = _engine(url, os.getpid())
        create_tables = config_value.get("should_autocreate_tables", True) and not retry_pg_connection_fn(
            lambda: inspect(engine).has_table(LAST_TABLE)
        )
        storage: Any = cls(url.render_as_string(hide_password=False), create_tables, inst_data)
        for part in (storage.run_storage, storage.event_log_storage, storage.schedule_storage):
            part._engine = engine
        # Dagster asks again for every event. Only a migration changes the answer.
        storage.event_log_storage.has_table = cache(storage.event_log_storage.has_table)
        return cast(Self, storage)


@lru_cache(maxsize=2)
def _engine(url: URL, process_id: int) -> Engine:
    """Shared by a process's instances, since every tick of a sensor opens a new one."""
    return create_engine(url, isolation_level="AUTOCOMMIT", pool_size=3, max_overflow=-1, pool_pre_ping=True)
