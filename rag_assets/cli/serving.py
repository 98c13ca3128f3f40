"""The commands that run until they are stopped."""

import os
from argparse import Namespace

from rag_assets.deployment import Deployment

READER_VARIABLE = "RAG_ASSETS_READER_URL"


def dev(arguments: Namespace) -> int:
    from rag_assets.orchestration.dev import serve

    return serve(Deployment(arguments.config), arguments.port)


def mcp(arguments: Namespace) -> None:
    from rag_assets.api import KnowledgeBase
    from rag_assets.server.mcp import Audience, build_server

    with KnowledgeBase.from_config(arguments.config) as kb:
        kb.tenant_id(arguments.tenant)  # An unknown tenant is refused now, not at the first call.
        audience = Audience(kb.viewed_by(arguments.principal or []), arguments.tenant)
        build_server(lambda _: audience).run("stdio")


def serve(arguments: Namespace) -> None:
    from rag_assets.api import KnowledgeBase
    from rag_assets.server import app

    reader_url = os.environ.get(READER_VARIABLE)
    with (
        KnowledgeBase.connect(reader_url) if reader_url else KnowledgeBase.from_config(arguments.config) as kb
    ):
        app.serve(kb, arguments.host, arguments.port)
