"""A RAG knowledge base in plain Postgres that stays correct, and keeps its history, while its sources change.

The names in `__all__` are public. Every module is private, except `definitions`, `models`, `plugins` and `transforms`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rag_assets.errors import RagAssetsError, UsageError

if TYPE_CHECKING:
    from rag_assets.api import KnowledgeBase, Viewer
    from rag_assets.async_api import AsyncKnowledgeBase, AsyncViewer
    from rag_assets.orchestration.component import KnowledgeBaseComponent
    from rag_assets.orchestration.location import build_definitions
    from rag_assets.orchestration.resource import KnowledgeBaseResource

__all__ = [
    "AsyncKnowledgeBase",
    "AsyncViewer",
    "KnowledgeBase",
    "KnowledgeBaseComponent",
    "KnowledgeBaseResource",
    "RagAssetsError",
    "UsageError",
    "Viewer",
    "build_definitions",
]

# Imported on first use: an application that only searches never loads Dagster.
_MODULES = {
    "AsyncKnowledgeBase": "rag_assets.async_api",
    "AsyncViewer": "rag_assets.async_api",
    "KnowledgeBase": "rag_assets.api",
    "KnowledgeBaseComponent": "rag_assets.orchestration.component",
    "KnowledgeBaseResource": "rag_assets.orchestration.resource",
    "Viewer": "rag_assets.api",
    "build_definitions": "rag_assets.orchestration.location",
}


def __dir__() -> list[str]:
    """`dg` finds the component among these."""
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
