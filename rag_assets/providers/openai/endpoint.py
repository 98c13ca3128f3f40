"""One request to the service, through the `openai` client."""

import logging
import os
from threading import Lock
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from rag_assets.config.embedding import OpenAIEmbedding
from rag_assets.errors import EmbeddingUnavailable
from rag_assets.providers.api_keys import api_key
from rag_assets.providers.base import Vector
from rag_assets.providers.openai.replies import read_error, read_vectors
from rag_assets.providers.retries import Transient

if TYPE_CHECKING:
    from openai import OpenAI

log = logging.getLogger(__name__)

OPENAI_URL = "https://api.openai.com/v1"
# The client insists on a key, which many self-hosted services do without.
PLACEHOLDER_KEY = "no-key-set"


class Dialect(NamedTuple):
    """Some compatible services refuse base64, and some refuse `dimensions`."""

    encoding: Literal["base64", "float"]
    sends_dimensions: bool


class Endpoint:
    def __init__(self, settings: OpenAIEmbedding) -> None:
        self._settings = settings
        self._client: OpenAI | None = None
        self._lock = Lock()

    def embed(self, texts: list[str], dialect: Dialect, timeout: float) -> list[Vector]:
        client = self._connect()
        import openai

        # The client's errors are not chained to ours, since they may quote the texts or the key.
        try:
            reply = client.embeddings.with_raw_response.create(
                input=texts,
                model=self._settings.location,
                encoding_format=dialect.encoding,
                dimensions=self._settings.dimensions if dialect.sends_dimensions else openai.omit,
                timeout=timeout,
            )
        except openai.APIStatusError as error:
            raise read_error(error, self._settings, client.api_key) from None
        except openai.APITimeoutError:
            raise Transient(
                f"The embedding service at {client.base_url.host} did not answer within {timeout:g} s. "
                "Try again later, lower `embedding.batch_size` or raise `embedding.timeout`."
            ) from None
        except openai.APIConnectionError as error:
            raise Transient(
                f"Cannot reach the embedding service at {client.base_url.netloc.decode()}: "
                f"{str(error.__cause__ or error).rstrip('.')}. Check the network and `embedding.base_url`."
            ) from None
        return read_vectors(reply.content, len(texts), self._settings)

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.close()

    def _connect(self) -> "OpenAI":
        with self._lock:
            if self._client is None:
                self._client = _new_client(self._api_key(), self._settings.base_url or _default_url())
            return self._client

    def _api_key(self) -> str:
        variable = self._settings.api_key_env
        key = api_key(variable, EmbeddingUnavailable)
        if not (key or self._settings.base_url):
            raise EmbeddingUnavailable(
                f"{variable} is not set. Set it to your OpenAI API key, "
                "or set `embedding.base_url` to a service that needs none."
            )
        return key or PLACEHOLDER_KEY


def _default_url() -> str:
    """The variable is followed, since it often names a gateway that texts must go through."""
    url = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
    if url.rstrip("/") != OPENAI_URL:
        log.warning(
            "Texts go to %s, not to OpenAI, because OPENAI_BASE_URL is set. "
            "Set `embedding.base_url`, so that every sync and every reader uses the same service.",
            urlsplit(url).hostname,
        )
    return url


def _new_client(key: str, base_url: str) -> "OpenAI":
    from openai import OpenAI

    base_url, _, query = base_url.partition("?")
    if not query:
        return OpenAI(api_key=key, base_url=base_url, max_retries=0)
    # Azure. Its portal shows the URL with /embeddings, and it takes the key in a header of its own.
    return OpenAI(
        api_key=key,
        base_url=base_url.rstrip("/").removesuffix("/embeddings"),
        default_query=dict(parse_qsl(query)),
        default_headers={"api-key": key},
        max_retries=0,
    )
