"""Which roles may read."""

from rag_assets.store.database import Database
from rag_assets.store.queries import query


@query
def is_unconfined(db: Database, *, role: str) -> bool | None: ...


@query
def grant_reader(db: Database, *, role: str) -> None: ...


@query
def list_objects(db: Database) -> list[int]: ...


@query
def secure_new_objects(db: Database, *, objects: list[int]) -> None: ...
