"""The settings of a target: another store that is kept in step with the knowledge base."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from rag_assets.config.base import Name, Settings
from rag_assets.config.sources import Reference


class BaseTarget(Settings):
    """Raising `version` sends everything again."""

    name: Name
    include_restricted: bool = False
    version: str | None = None


class QdrantTarget(BaseTarget):
    kind: Literal["qdrant"]
    url: str | None = Field(default=None, repr=False)
    path: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    collection: Annotated[str, Field(min_length=1)]

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if bool(self.url) == bool(self.path):
            raise ValueError("it needs exactly one of `url` or `path`")
        return self


class Neo4jTarget(BaseTarget):
    kind: Literal["neo4j"]
    url: str = Field(repr=False)
    user: str = "neo4j"
    password: str | None = Field(default=None, repr=False)
    database: str | None = None


class FunctionTarget(BaseTarget):
    kind: Literal["function"]
    function: Reference
    options: dict[str, JsonValue] = Field(default={}, repr=False)


def _with_kind(given: object) -> object:
    if not isinstance(given, dict):
        return given
    return given | {"kind": str(given.get("kind") or "function").lower()}


TargetSettings = QdrantTarget | Neo4jTarget | FunctionTarget
TaggedTarget = Annotated[TargetSettings, Field(discriminator="kind"), BeforeValidator(_with_kind)]
