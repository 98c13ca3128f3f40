"""The settings of a source."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    model_validator,
)

from rag_assets.config.base import Duration, Name, Settings, Strings


def _known_encoding(name: str) -> str:
    try:
        "x".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}: try utf-8, cp1252 or utf-16") from None
    return name


def _delimiter(given: str) -> str:
    given = "\t" if given.lower() in ("\\t", "tab") else given
    if len(given) != 1:
        raise ValueError("write one character, or `tab`")
    return given


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
ColumnType = Literal["string", "number", "boolean", "date"]


class BaseSource(Settings):
    name: Name
    path: str = ""
    storage_options: dict[str, JsonValue] = Field(default={}, repr=False)
    include: Strings = []
    exclude: Strings = []
    encoding: Encoding | None = None
    tags: Strings = []
    metadata: dict[str, JsonValue] = {}
    poll_interval: Duration | None = None
    settle: Duration = timedelta(seconds=1)


class DocumentSource(BaseSource):
    kind: Literal["documents"]
    path: Annotated[str, Field(min_length=1)]
    formats: Literal["basic", "all"] = "basic"
    ocr: bool = False
    parsers: dict[str, str] = {}


class ColumnEdge(Settings):
    relation: Annotated[str, Field(min_length=1)]
    to: Annotated[str, Field(min_length=1)]


class TableSource(BaseSource):
    kind: Literal["table"]
    entity_type: Annotated[str, Field(min_length=1)]
    key: Annotated[Strings, Field(min_length=1)]
    url: str | None = Field(default=None, repr=False)
    query: str | None = None
    change_query: str | None = None
    delimiter: Delimiter | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    sheet: str | None = None
    types: dict[str, ColumnType] = {}
    embed: bool = False
    template: str | None = None
    edges: list[ColumnEdge] = []

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        from_file = self.path and not (self.url or self.query or self.change_query)
        if not (from_file or (self.url and self.query and not self.path)):
            raise ValueError("a table needs either `path`, or `url` and `query`")
        if self.template and not self.embed:
            raise ValueError("`template` needs `embed: true`")
        return self


class GraphSource(BaseSource):
    kind: Literal["graph"]
    path: Annotated[str, Field(min_length=1)]
    delimiter: Delimiter | None = None
    embed: bool = False


Source = DocumentSource | TableSource | GraphSource
