"""A Qdrant collection with a point for each served chunk. Tenants share it, each under its `tenant_id`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rag_assets.config.targets import QdrantTarget
from rag_assets.digests import digest
from rag_assets.errors import TargetUnavailable
from rag_assets.extras import needs_extra
from rag_assets.parsed import Json
from rag_assets.plugins import TargetBatch, TargetChunk
from rag_assets.store.queries.targets import Sent
from rag_assets.targets.base import Fingerprint, Target

if TYPE_CHECKING:
    from qdrant_client import QdrantClient
    from qdrant_client.models import Filter

TIMEOUT_SECONDS = 30
# Keeps a request under the server's limit of 32 MB, even with the widest vectors.
POINTS_AT_ONCE = 200


class Qdrant(Target):
    settings: QdrantTarget
    takes_chunks = True

    _client: QdrantClient | None = None

    def open(self, *, for_writing: bool) -> None:
        with needs_extra("qdrant"):
            from qdrant_client import QdrantClient

        settings = self.settings
        self.allows_one_client = bool(settings.path)
        with warnings.catch_warnings(action="ignore"):
            if settings.path:
                self._client = QdrantClient(path=str(self.folder / settings.path))
            else:
                self._client = QdrantClient(
                    url=settings.url,
                    api_key=settings.api_key,
                    timeout=TIMEOUT_SECONDS,
                    check_compatibility=False,
                )
        if for_writing:
            self._prepare_collection()

    def clear(self) -> None:
        self.client.delete(self.settings.collection, self._filter({}))

    def write(self, batch: TargetBatch, earlier: Sequence[Sent]) -> None:
        from qdrant_client.models import PointStruct

        chunks = [chunk for chunks in batch.chunks.values() for chunk in chunks]
        for start in range(0, len(chunks), POINTS_AT_ONCE):
            points = [
                PointStruct(id=str(chunk.id), vector=chunk.vector, payload=self._payload(chunk))
                for chunk in chunks[start : start + POINTS_AT_ONCE]
            ]
            self.client.upsert(self.settings.collection, points)
        # Old points go last, so that a record is never without any.
        if replaced := [sent.logical_id for sent in earlier if sent.logical_id in batch.chunks]:
            of_records = {"key": "logical_id", "match": {"any": replaced}}
            current = [{"has_id": [str(chunk.id) for chunk in chunks]}] if chunks else None
            self.client.delete(self.settings.collection, self._filter({"must_not": current}, of_records))

    def held(self) -> Iterator[Fingerprint]:
        offset, more = None, self.client.collection_exists(self.settings.collection)
        while more:
            points, offset = self.client.scroll(
                self.settings.collection, self._filter({}), 1000, offset=offset
            )
            more = offset is not None
            yield from (_fingerprint(str(point.id), point.payload or {}) for point in points)

    def expected(self, batch: TargetBatch) -> Iterator[Fingerprint]:
        for chunks in batch.chunks.values():
            yield from (_fingerprint(str(chunk.id), self._payload(chunk)) for chunk in chunks)

    def close(self) -> None:
        if self._client:
            self._client.close()

    @property
    def client(self) -> QdrantClient:
        assert self._client
        return self._client

    def _prepare_collection(self) -> None:
        from qdrant_client import models

        name, size = self.settings.collection, self.owner.dimensions
        if self.client.collection_exists(name):
            vectors = self.client.get_collection(name).config.params.vectors
            if isinstance(vectors, models.VectorParams) and vectors.size == size:
                return
            foreign = models.Filter.model_validate({"must": [{"is_empty": {"key": "metadata.embed_model"}}]})
            if self.client.count(name, foreign).count:
                raise TargetUnavailable(
                    f"The collection {name} holds other points, and its vectors are not of size {size}. "
                    "Name another `collection`."
                )
            # The model has changed, so every tenant is about to be sent again.
            self.client.delete_collection(name)
        self.client.create_collection(name, models.VectorParams(size=size, distance=models.Distance.COSINE))
        for field in ("tenant_id", "logical_id") if self.settings.url else ():
            index = models.KeywordIndexParams(
                type=models.KeywordIndexType.KEYWORD, is_tenant=field == "tenant_id"
            )
            self.client.create_payload_index(name, field, index)

    def _payload(self, chunk: TargetChunk) -> Json:
        payload = chunk._asdict() | {"tenant_id": str(self.owner.tenant_id)}
        return {
            name: value
            for name, value in payload.items()
            if name not in ("id", "vector") and value is not None
        }

    def _filter(self, others: Json, *conditions: Json) -> Filter:
        from qdrant_client.models import Filter

        of_tenant = {"key": "tenant_id", "match": {"value": str(self.owner.tenant_id)}}
        return Filter.model_validate({"must": [of_tenant, *conditions], **others})


def _fingerprint(point_id: str, payload: Json) -> Fingerprint:
    model = payload.get("metadata", {}).get("embed_model")
    compared = [payload.get(name) for name in ("content", "version", "source", "principals")]
    return str(payload.get("logical_id")), digest(point_id, model, compared)
