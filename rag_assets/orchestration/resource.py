"""The knowledge base as a resource for a team's own assets."""

import dagster as dg
from pydantic import Field, PrivateAttr

from rag_assets.api import KnowledgeBase


class KnowledgeBaseResource(dg.ConfigurableResource[KnowledgeBase]):
    """Gives an asset a `KnowledgeBase`, for a parameter of the type `dagster.ResourceParam[KnowledgeBase]`."""

    config_path: str | None = Field(
        default=None, description="By default RAG_ASSETS_CONFIG, or else ./rag_assets.yaml."
    )
    _opened: KnowledgeBase = PrivateAttr()

    def create_resource(self, context: dg.InitResourceContext) -> KnowledgeBase:
        return self._opened

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        self._opened = KnowledgeBase.from_config(self.config_path)

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._opened.close()
