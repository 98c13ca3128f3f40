"""A connection whose session is set up for long writes, whatever the host's defaults are."""

from contextlib import ExitStack

from rag_assets.errors import DatabaseError
from rag_assets.store.database import Database
from rag_assets.store.queries import database

INVALID_VALUE = "22023"


def connect_writer(url: str) -> Database:
    db = Database.connect(url)
    with ExitStack() as on_error:
        on_error.callback(db.close)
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
