"""What a source's connector keeps from one sync to the next."""

from rag_assets.parsed import Json
from rag_assets.store.database import Database
from rag_assets.store.queries import query


@query
def source_cursor(db: Database, *, source: str) -> Json | None: ...
@query
def save_source_cursor(db: Database, *, source: str, cursor: Json) -> None: ...
