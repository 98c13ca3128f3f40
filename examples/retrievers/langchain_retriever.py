"""A LangChain retriever. Make one for each request, with the principals of the person who is asking.

retriever = RagAssetsRetriever(viewer=kb.viewed_by(["staff"]), tenant="acme", options={"k": 4})
documents = retriever.invoke("who approves refunds?")
"""

from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field

from rag_assets import Viewer

CITATION = {
    "record_id",
    "logical_id",
    "version",
    "title",
    "source",
    "source_path",
    "url",
    "valid_from",
    "score",
    "degraded",
}


class RagAssetsRetriever(BaseRetriever):
    viewer: Viewer
    tenant: str | None = None
    options: dict[str, Any] = Field(
        default_factory=dict, description="Arguments of `search`, like k and as_of."
    )

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        return [
            Document(
                hit.content,
                id=str(hit.chunk_id),
                metadata=hit.metadata | hit.model_dump(mode="json", include=CITATION),
            )
            for hit in self.viewer.search(query, self.tenant, **self.options)
        ]
