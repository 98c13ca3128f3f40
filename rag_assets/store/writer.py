"""A connection whose session is set up for long writes, whatever the host's defaults are."""

from contextlib import ExitStack, closing

from rag_assets.errors import DatabaseError
from rag_assets.store.database import Database
from rag_assets.store.queries import database, sessions

INVALID_VALUE = "22023"
# A busy pooler may hand out the same sessions by chance, but not this often.
LOOKS = 5


def connect_writer(url: str) -> Database:
    db = Database.connect(url)
    with ExitStack() as on_error:
        on_error.callback(db.close)
        require_own_session(db, url)
        database.lift_time_limits(db, for_transaction=False)
        database.prepare_writer(db)
        try:
            database.watch_client(db)
        except DatabaseError as error:
            # Postgres on Windows cannot. It notices a lost client when the statement ends.
            if error.code != INVALID_VALUE:
                raise
        on_error.pop_all()
    return db


def require_own_session(db: Database, url: str) -> None:
    """Refuses a transaction pooler, before a setting or a lock is left in a session that others use."""
    # A pooler makes up the process number that it tells a new connection.
    if sessions.session_process(db) == db.connection.info.backend_pid:
        return
    sessions.ask_for_own_session(db)
    own = sessions.session_process(db)
    with closing(Database.connect(url)) as other:
        for _ in range(LOOKS):
            if sessions.session_process(other) == own or sessions.session_process(db) != own:
                raise DatabaseError(
                    "The database URL leads to a pooler that shares sessions between clients, as PgBouncer does "
                    "in transaction mode. Writing needs a session of its own, so nothing was changed. "
                    "Use a direct connection, or a pooler in session mode."
                )
