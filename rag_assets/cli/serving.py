"""The commands that run until they are stopped."""

import json
import os
from argparse import Namespace
from typing import Any

from rag_assets.deployment import Deployment
from rag_assets.errors import UsageError

READER_VARIABLE = "RAG_ASSETS_READER_URL"
EMBEDDING_VARIABLE = "RAG_ASSETS_READER_EMBEDDING"


def dev(arguments: Namespace) -> int:
    from rag_assets.orchestration.dev import serve

    return serve(Deployment(arguments.config), arguments.port)


def mcp(arguments: Namespace) -> None:
    from rag_assets.api import KnowledgeBase
    from rag_assets.server.mcp import Audience, build_server

    with KnowledgeBase.from_config(arguments.config) as kb:
        kb.tenant_id(arguments.tenant)  # An unknown tenant is refused now, not at the first call.
        viewer = kb.viewed_by(arguments.principal or [], history=not arguments.no_history)
        build_server(lambda _: Audience(viewer, arguments.tenant)).run("stdio")


def serve(arguments: Namespace) -> None:
    from rag_assets.api import KnowledgeBase
    from rag_assets.server import app

    reader_url = os.environ.get(READER_VARIABLE)
    if reader_url and arguments.show_all:
        raise UsageError(
            f"A reader cannot see every record. Leave out --show-all, or unset {READER_VARIABLE}."
        )
    with (
        KnowledgeBase.connect(reader_url, embedding=_reader_embedding())
        if reader_url
        else KnowledgeBase.from_config(arguments.config) as kb
    ):
        app.serve(kb, arguments.host, arguments.port, show_all=arguments.show_all)


def _reader_embedding() -> dict[str, Any] | None:
    given = os.environ.get(EMBEDDING_VARIABLE)
    try:
        return dict(json.loads(given)) if given else None
    except (TypeError, ValueError):
        raise UsageError(
            f"{EMBEDDING_VARIABLE} is not a JSON object. Give it the keys of the configuration's `embedding`."
        ) from None
