"""Runs a user's SQL query, streamed in a read-only transaction."""

import sqlite3
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from datetime import timedelta
from functools import partial
from pathlib import Path
from threading import Thread
from urllib.parse import quote

from sqlalchemy import URL, Dialect, Engine, NullPool, create_engine, literal, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from rag_assets.connectors.cells import checked_cells
from rag_assets.errors import SourceUnavailable
from rag_assets.parsed import Json
from rag_assets.store.odd_values import read_odd_values_as_text

BATCH_ROWS = 2000
CONNECT_SECONDS = 10
# Each driver has its own name for the connect timeout.
TIMEOUT_ARGUMENTS = {
    "psycopg": "connect_timeout",
    "psycopg2": "connect_timeout",
    "mysqldb": "connect_timeout",
    "pymysql": "connect_timeout",
    "mariadbconnector": "connect_timeout",
    "mysqlconnector": "connection_timeout",
    "pymssql": "login_timeout",
    "pyodbc": "timeout",
    "oracledb": "tcp_connect_timeout",
}
SECRET_PARAMETERS = ("pass", "pwd", "secret", "token", "key", "odbc_connect")


def fetch_all(url: str, query: str, connected: Callable[[object], None] | None = None) -> list[Json]:
    """The whole of a small result, as JSON-safe values."""
    first, *rows = stream(url, query, connected=connected)
    headings = list(map(str, first))
    # `select max(a), max(b)` gives two columns of one name, and both matter.
    names = [name if name not in headings[:n] else f"{name}_{n + 1}" for n, name in enumerate(headings)]
    checked = list(map(checked_cells, rows))
    if fault := next((cells.fault for cells in checked if cells.fault), None):
        raise SourceUnavailable(f"A row of the query cannot be read. {fault}")
    return [dict(zip(names, cells.values, strict=True)) for cells in checked]


def fetch_within(limit: timedelta, url: str, query: str) -> list[Json]:
    """In a thread, because a server that has stopped answering never lets a driver look at the time."""
    result: Future[list[Json]] = Future()
    connections: list[object] = []

    def fetch() -> None:
        try:
            result.set_result(fetch_all(url, query, connections.append))
        except SourceUnavailable as error:
            result.set_exception(error)

    Thread(target=fetch, daemon=True).start()
    try:
        return result.result(limit.total_seconds())
    except TimeoutError:
        for connection in connections:
            if cancel := getattr(connection, "cancel", None) or getattr(connection, "interrupt", None):
                Thread(target=cancel, daemon=True).start()
        raise SourceUnavailable(
            f"The query gave no answer in {limit.total_seconds():g} s. Check the database, or raise `timeout`."
        ) from None


def stream(
    address: str,
    query: str,
    at_least: tuple[str, object] | None = None,
    connected: Callable[[object], None] | None = None,
) -> Generator[Sequence[object], None, None]:
    """The column names, then each row, or those in which a column has `at_least` some value, or none."""
    url = _parse(address)
    try:
        with _engine(url).connect() as connection:
            read_odd_values_as_text(connection.connection.driver_connection)
            if connected:
                connected(connection.connection.driver_connection)
            connection.execution_options(no_parameters=True, stream_results=True, max_row_buffer=BATCH_ROWS)
            if at_least:
                query = _from_value(query, *at_least, connection.dialect)
            with connection.exec_driver_sql(query) as result:
                yield list(result.keys())
                for batch in result.partitions(BATCH_ROWS):
                    yield from batch
        return
    except (ImportError, NoSuchModuleError):
        problem = f"No driver for {url.drivername!r} is installed. Install it, or correct `url`."
    except Exception as error:  # drivers raise their own kinds, also while they convert values
        problem = f"The query failed: {_cause(error, url)}. Check `url`, the query and the database."
    # Raised out here, it has no link to the driver's exception, which may hold the password.
    raise SourceUnavailable(problem)


def _from_value(query: str, column: str, value: object, dialect: Dialect) -> str:
    # A literal, since parameters would give a meaning to each % and : in the user's query.
    least = literal(value).compile(dialect=dialect, compile_kwargs={"literal_binds": True})
    name = dialect.identifier_preparer.quote(column)
    return f"SELECT * FROM ({query.strip().rstrip(';')}\n) all_rows WHERE {name} >= {least} OR {name} IS NULL"


def _parse(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    # An unescaped @ spills the rest of the password into the host, which error messages quote.
    if url is None or "@" in (url.host or "") or (url.password and "@" in (url.database or "")):
        raise SourceUnavailable(
            "`url` is not a database URL. Write it like postgresql://user:password@host/database or "
            "sqlite:///file.db, with any @ in the password as %40."
        )
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


def _engine(url: URL) -> Engine:
    if url.get_backend_name() == "sqlite":
        return create_engine("sqlite://", creator=partial(_open_sqlite, url), poolclass=NullPool)
    timeout = TIMEOUT_ARGUMENTS.get(url.get_driver_name())
    return create_engine(
        url,
        poolclass=NullPool,
        connect_args={timeout: CONNECT_SECONDS} if timeout and timeout not in url.query else {},
        execution_options={"postgresql_readonly": True} if url.get_backend_name() == "postgresql" else {},
    )


def _open_sqlite(url: URL) -> sqlite3.Connection:
    path = Path((url.database or "").removeprefix("file:"))
    if not path.is_file():
        raise FileNotFoundError(f"the SQLite file {path} does not exist")
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=CONNECT_SECONDS)
    connection.execute("PRAGMA query_only = ON")
    connection.text_factory = _text_or_error
    return connection


def _text_or_error(data: bytes) -> str | UnicodeDecodeError:
    """SQLite keeps any bytes as text. Raising here would stop the whole query, and not just that row."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        return error


def _cause(error: Exception, url: URL) -> str:
    """The first line of the driver's message. Later lines quote the query and the data."""
    message = str(getattr(error, "orig", None) or error)
    secrets = [url.password or ""]
    for name, values in url.normalized_query.items():
        if any(word in name.lower() for word in SECRET_PARAMETERS):
            secrets.extend(values)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message.strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__
