"""What a target may be told of a record."""

from rag_assets.plugins import TargetChunk, TargetRecord
from rag_assets.store.database import Database
from rag_assets.store.queries import query


@query
def restricted_among(db: Database, *, ids: list[str], entries: list[int]) -> list[str]: ...
@query
def open_records(db: Database, *, ids: list[str]) -> list[TargetRecord]: ...
@query
def served_chunks(db: Database, *, ids: list[str]) -> list[TargetChunk]: ...
