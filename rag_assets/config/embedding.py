"""The settings of the embedding model."""

import re
from datetime import timedelta
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    PositiveInt,
    model_validator,
)

from rag_assets.config.base import Duration, Settings

LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
NATIVE_DIMENSIONS = {
    LOCAL_MODEL: 384,
    "text-embedding-3-small": 1536,
    "text-embedding-3-large": 3072,
    "text-embedding-ada-002": 1536,
}


def _variable_name(name: str) -> str:
    """It is stored in the database, so it must not be the key itself."""
    if not re.fullmatch("[A-Z_][A-Z0-9_]*", name):
        raise ValueError(
            "write the name of the variable that holds the key, like OPENAI_API_KEY, with no ${}"
        )
    return name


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
