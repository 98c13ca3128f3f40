"""Turns the driver's errors into messages with a remedy, and without passwords or documents' text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from rag_assets.errors import DatabaseError, UsageError

REMEDIES = {
    "42501": "Connect as the role that owns the database, or have it run `rag-assets db grant-reader ROLE`.",
    "55P03": "End the long transaction, or wait for the backup, that is reading rag_chunks.",
    "53100": "Free some disk space for Postgres.",
    "53200": "If it is out of shared memory, raise max_locks_per_transaction to 512 and restart Postgres.",
    "0A000": "Drop any view of your own on rag_chunks.embedding while the dimensions change.",
}
UNREACHABLE = "Check that it is running and that `database_url` is right. Nothing stored was lost."


def connection_options(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", url))
    except psycopg.ProgrammingError:
        given = None
    # An unescaped @ or / spills the password into parts that error messages quote.
    if given is None or "@" in f"{given.get('host')}{given.get('dbname')}":
        raise UsageError(
            "The database URL is not valid. Write it like postgresql://user:password@host:5432/database, "
            "with any @ or / in the password as %40 or %2F, or name a variable like ${DATABASE_URL}."
        )
    return {"connect_timeout": 10, "application_name": "rag-assets", **given, "client_encoding": "utf8"}


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # An error's details may quote a whole row.
        cause = (error.diag.message_primary or str(error)).strip().partition("\n")[0].rstrip(".")
        code = error.sqlstate
        if code and code.startswith("RA"):
            message = f"{cause}."
        elif isinstance(error, psycopg.OperationalError) and (code or "08").startswith(("08", "57P")):
            message = f"Postgres cannot be reached: {cause}. {UNREACHABLE}"
        else:
            message = f"Postgres refused: {cause}. {REMEDIES.get(code or '', '')}".strip()
        raise DatabaseError(message, code) from None
