"""Dagster's Postgres storage, made to work on managed servers and behind session poolers. See `dagster.yaml`."""

import re
from typing import Any, Self

from dagster_postgres import DagsterPostgresStorage
from dagster_postgres.utils import pg_url_from_config
from sqlalchemy import make_url
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.psycopg2 import PGDialect_psycopg2
from sqlalchemy.engine.interfaces import DBAPIConnection

from rag_assets.store.queries.database import prepare_dagster_session

# One of libpq's `options`: `-c name=value` or `--name=value`, with a backslash before each space in the value.
OPTION = re.compile(r"(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)")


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
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        url = make_url(pg_url_from_config(config_value)).set(drivername="postgresql+rag_assets")
        create_tables = config_value.get("should_autocreate_tables", True)
        return cls(url.render_as_string(hide_password=False), create_tables, inst_data)
