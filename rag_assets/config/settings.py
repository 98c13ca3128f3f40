"""The shape of `rag_assets.yaml`."""

import re
import uuid
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    PositiveInt,
    model_validator,
)

LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
TENANT_NAMESPACE = uuid.UUID("b7a5d0c4-3f1e-4c59-8a26-5d9e7c41f0b3")
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
NATIVE_DIMENSIONS = {
    LOCAL_MODEL: 384,
    "text-embedding-3-small": 1536,
    "text-embedding-3-large": 3072,
    "text-embedding-ada-002": 1536,
}


def check_name(name: str) -> str:
    """Names become partition keys and parts of URIs, so the alphabet is narrow."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}", name):
        raise ValueError(f"{name!r} is not a valid name: use up to 63 letters, digits, '_' and '-'")
    return name


def _duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", value.strip().lower())):
        raise ValueError(f"{value!r} is not a duration: write it like 30s, 15m, 2h or 1d")
    return float(match[1]) * SECONDS[match[2] or "s"]


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _known_encoding(name: str) -> str:
    try:
        "x".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}: try utf-8, cp1252 or utf-16") from None
    return name


def _variable_name(name: str) -> str:
    """It is stored in the database, so it must not be the key itself."""
    if not re.fullmatch("[A-Z_][A-Z0-9_]*", name):
        raise ValueError(
            "write the name of the variable that holds the key, like OPENAI_API_KEY, with no ${}"
        )
    return name


def _delimiter(given: str) -> str:
    given = "\t" if given.lower() in ("\\t", "tab") else given
    if len(given) != 1:
        raise ValueError("write one character, or `tab`")
    return given


def _lower_kind(source: object) -> object:
    return source | {"kind": str(source.get("kind")).lower()} if isinstance(source, dict) else source


Name = Annotated[str, AfterValidator(check_name)]
Duration = Annotated[timedelta, BeforeValidator(_duration), PlainSerializer(timedelta.total_seconds, float)]
Strings = Annotated[list[str], BeforeValidator(_listed)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
ColumnType = Literal["string", "number", "boolean", "date"]


class Settings(BaseModel):
    # Validators are built on first use, which keeps a sync with nothing to do quick.
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_keys(cls, given: Any) -> Any:
        return (
            {key: value for key, value in given.items() if value is not None}
            if isinstance(given, dict)
            else given
        )


class Limits(Settings):
    """Past these, a file is refused."""

    max_document_mb: PositiveInt = 200
    max_table_mb: PositiveInt = 10_000
    max_unpacked_mb: PositiveInt = 2_000
    max_pages: PositiveInt = 10_000
    max_nesting: PositiveInt = 100
    max_aliases: PositiveInt = 10_000
    parse_seconds: PositiveInt = 300
    parse_memory_mb: PositiveInt = 4_000


class Embedding(Settings):
    provider: Annotated[str, AfterValidator(str.lower)] = "local"
    model: str = LOCAL_MODEL
    dimensions: Annotated[int, Field(ge=1, le=4000)]
    version: str = "1"
    base_url: str | None = None
    api_key_env: Annotated[str, AfterValidator(_variable_name)] = "OPENAI_API_KEY"
    batch_size: Annotated[int, Field(ge=1, le=2048)] = 256
    concurrency: PositiveInt = 4
    timeout: Duration = timedelta(seconds=60)
    requests_per_minute: PositiveInt | None = None
    tokens_per_minute: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in_known_models(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        model = given.get(
            "model",
            "text-embedding-3-small" if str(given.get("provider")).lower() == "openai" else LOCAL_MODEL,
        )
        known = {"dimensions": NATIVE_DIMENSIONS[model]} if str(model) in NATIVE_DIMENSIONS else {}
        return {"model": model} | known | given

    @model_validator(mode="after")
    def _check_base_url(self) -> Self:
        if self.base_url is None:
            return self
        if self.provider == "local":
            raise ValueError("base_url needs `provider: openai`")
        url = urlsplit(self.base_url)
        # It is stored in the database, for readers to embed their queries.
        if url.scheme not in ("http", "https") or not url.hostname or "@" in url.netloc or url.query:
            raise ValueError("base_url must look like https://host/v1, with no password or query in it")
        return self

    @property
    def identity(self) -> str:
        """Equal for two settings exactly when their vectors are interchangeable."""
        return f"{self.provider}:{self.model}:{self.dimensions}:{self.version}"


class Chunking(Settings):
    max_tokens: Annotated[int, Field(ge=32, le=8000)] = 256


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


class Tenant(Settings):
    name: Name
    id: uuid.UUID
    language: Annotated[str, AfterValidator(str.lower)] = "english"
    max_lag: Duration = timedelta(hours=1)
    sources: list[Annotated[Source, Field(discriminator="kind"), BeforeValidator(_lower_kind)]] = []

    @model_validator(mode="after")
    def _check_source_names(self) -> Self:
        names = [source.name for source in self.sources]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two sources are named {min(twice)!r}: give each its own name")
        return self


class TenantsFrom(Settings):
    url: str = Field(repr=False)
    query: str
    template: dict[str, Any] = Field(repr=False)
    poll_interval: Duration = timedelta(minutes=1)


class Project(Settings):
    """The whole file. Tenants stay unparsed here, so that one's mistake does not stop the others."""

    database_url: str | None = Field(default=None, repr=False, min_length=1)
    dagster_database_url: str | None = Field(default=None, repr=False, min_length=1)
    auto_migrate: bool = True
    embedding: Embedding = Field(default_factory=lambda: Embedding.model_validate({}))
    chunking: Chunking = Field(default_factory=Chunking)
    limits: Limits = Field(default_factory=Limits)
    schedule: str = "0 3 * * *"
    run_slice: Duration = timedelta(minutes=10)
    failure_webhook: str | None = Field(default=None, repr=False)
    tenants: dict[Name, dict[str, Any]] = Field(default={}, repr=False)
    tenants_from: TenantsFrom | None = None
