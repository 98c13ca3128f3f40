"""The steps of a merge."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

from rag_assets.store.database import Database
from rag_assets.store.queries import Rows, copy, query

Gone = Literal["missing", "deleted"]


class StagedRecord(NamedTuple):
    """With no `body` its key is still there or, with `gone`, is not. `body` is jsonb in its binary form."""

    kind: str
    natural_key: str
    wanted_id: str | None = None
    explicit_id: bool = False
    body: bytes | None = None
    line: int | None = None
    gone: Gone | None = None
    principals: list[str] | None = None
    dated_from: datetime | None = None
    expires_at: datetime | None = None
    seen_at: datetime | None = None


class Duplicate(NamedTuple):
    path: str | None
    line: int | None
    natural_key: str
    first_path: str | None
    first_line: int | None
    conflicting: bool


class Text(NamedTuple):
    id: str
    path: str
    content: str


class IdClash(NamedTuple):
    """`guarded` if the id is refused because its record is restricted."""

    path: str | None
    line: int | None
    wanted_id: str
    source: str
    source_path: str | None
    guarded: bool


class Location(NamedTuple):
    source: str
    path: str


class Spared(NamedTuple):
    path: str | None
    records: int


class EarlyDate(NamedTuple):
    path: str | None
    line: int | None
    valid_from: datetime


class Outcome(NamedTuple):
    kind: str
    reason: str
    records: int


class TakenOver(NamedTuple):
    source: str
    old_kind: str
    new_kind: str
    records: int


class ChangedRecord(NamedTuple):
    kind: str
    logical_id: str
    reason: str
    path: str | None


@query
def start_merge(db: Database) -> None: ...
@copy
def copy_incoming(db: Database, rows: Iterable[tuple[object, ...]]) -> None: ...
@query
def stage_parsed_documents(db: Database, *, source: str) -> None: ...
@query
def stage_due_changes(db: Database, *, source: str, at: datetime) -> int: ...
@query
def stage_lapsed_edges(
    db: Database, *, source: str, ids: list[str], times: list[datetime], parsers: list[str]
) -> None: ...
@query
def drop_suppressed(db: Database, *, names: list[str]) -> None: ...
@query
def load_stored(
    db: Database, *, source: str, kinds: list[str], paths: list[str], whole_source: bool, few: bool
) -> None: ...
@query
def files_that_hold_staged_keys(db: Database) -> list[str]: ...
@query
def settle_duplicates(db: Database) -> list[Duplicate]: ...
@query
def compare_with_stored(db: Database, *, at: datetime, deleted: list[str]) -> int: ...
@query
def ignore_empty_columns(db: Database) -> None: ...
@query
def follow_written_ids(db: Database) -> None: ...
@query
def follow_moved_documents(db: Database) -> bool: ...
@query
def leaving_texts(db: Database) -> Rows[Text]: ...
@query
def arriving_texts(db: Database) -> Rows[Text]: ...
@query
def sample_staying_texts(db: Database, *, source: str, limit: int) -> Rows[Text]: ...
@query
def join_edited_moves(db: Database, *, ids: list[str], paths: list[str]) -> None: ...
@query
def assign_ids(db: Database, *, source: str, few: bool) -> list[IdClash]: ...
@query
def sources_that_held_wanted_ids(db: Database) -> list[str]: ...
@query
def documents_that_yield(db: Database) -> list[Location]: ...
@query
def save_access_lists(db: Database, *, source: str, few: bool) -> None: ...
@query
def refresh_unchanged(db: Database, *, few: bool) -> None: ...
@query
def spare_missing(db: Database) -> list[Spared]: ...
@query
def count_missing(db: Database) -> int: ...
@query
def hold_back_additions(db: Database) -> None: ...
@query
def set_aside_future_changes(
    db: Database, *, source: str, kinds: list[str], paths: list[str], whole_source: bool, may_close: bool
) -> None: ...
@query
def place_in_time(db: Database, *, few: bool) -> list[EarlyDate]: ...
@query
def drop_expired_changes(db: Database) -> None: ...
@query
def apply_merge(db: Database, *, source: str, at: datetime, run_id: str, few: bool) -> list[Outcome]: ...
@query
def records_taken_over(db: Database, *, source: str) -> list[TakenOver]: ...
@query
def sample_changes(db: Database, *, limit: int) -> list[ChangedRecord]: ...
@query
def forget_failures_of_staged_keys(db: Database, *, source: str) -> None: ...
@query
def finish_merge(db: Database) -> None: ...
@query
def expire_records(db: Database, *, source: str, at: datetime) -> list[ChangedRecord]: ...
@query
def analyze_records(db: Database) -> None: ...
