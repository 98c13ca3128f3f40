"""The terms on which a record is served: to whom, from when and until when."""

from datetime import datetime
from typing import NamedTuple

from rag_assets.config.sources import Source
from rag_assets.errors import InputError
from rag_assets.formats.tables.dates import parse_moment
from rag_assets.parsed import Json
from rag_assets.pipeline.templates import value_of
from rag_assets.pipeline.versioning.access import access_list


class Terms(NamedTuple):
    principals: list[str] | None = None
    dated_from: datetime | None = None
    expires_at: datetime | None = None


class UnreadableTerms(InputError):
    """`principals` is the list that the record's stored versions must have all the same."""

    def __init__(self, message: str, principals: list[str] | None) -> None:
        super().__init__(message)
        self.principals = principals


def has_terms(source: Source) -> bool:
    return source.access is not None or any([source.access_from, source.valid_from, source.valid_to])


def read_terms(source: Source, values: Json) -> Terms:
    try:
        principals = access_list(source, values)
    except InputError as error:
        raise UnreadableTerms(str(error), []) from None
    try:
        start, end = (_moment(source, values, key) for key in (source.valid_from, source.valid_to))
    except InputError as error:
        raise UnreadableTerms(str(error), principals) from None
    if start and end and end <= start:
        raise UnreadableTerms(
            f"Its `{source.valid_to}`, {end.isoformat()}, is not after its `{source.valid_from}`, "
            f"{start.isoformat()}. Correct one of them.",
            principals,
        )
    return Terms(principals, start, end)


def _moment(source: Source, values: Json, key: str | None) -> datetime | None:
    try:
        return parse_moment(value_of(values, key), source.date_order) if key else None
    except InputError as error:
        raise InputError(f"`{key}`: {error}") from None
