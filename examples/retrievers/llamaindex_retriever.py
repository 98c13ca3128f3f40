"""A LlamaIndex retriever. Make one for each request, with the principals of the person who is asking.

retriever = RagAssetsRetriever(kb.viewed_by(["staff"]), "acme", k=4)
nodes = retriever.retrieve("who approves refunds?")
"""

from typing import Any

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from rag_assets import AsyncViewer, Viewer
from rag_assets.models import Hit

CITATION = {"record_id", "logical_id", "version", "title", "source", "source_path", "url", "valid_from"}


class RagAssetsRetriever(BaseRetriever):
    def __init__(self, viewer: Viewer, tenant: str | None = None, **options: Any) -> None:
        """`options` are arguments of `search`, like k and as_of."""
        super().__init__()
        self._viewer = viewer
        self._tenant = tenant
        self._options = options

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = self._viewer.search(query_bundle.query_str, self._tenant, **self._options)
        return [_as_node(hit) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = await AsyncViewer(self._viewer).search(query_bundle.query_str, self._tenant, **self._options)
        return [_as_node(hit) for hit in hits]


def _as_node(hit: Hit) -> NodeWithScore:
    metadata = hit.metadata | hit.model_dump(mode="json", include=CITATION)
    if hit.degraded:
        metadata["degraded"] = ", ".join(hit.degraded)
    return NodeWithScore(
        node=TextNode(id_=str(hit.chunk_id), text=hit.content, metadata=metadata), score=hit.score
    )
