"""The commands that run until they are stopped."""

from argparse import Namespace

from rag_assets.deployment import Deployment


def dev(arguments: Namespace) -> int:
    from rag_assets.orchestration.dev import serve

    return serve(Deployment(arguments.config), arguments.port)


def mcp(arguments: Namespace) -> None:
    from rag_assets.api import KnowledgeBase
    from rag_assets.server.mcp import build_server

    with KnowledgeBase.from_config(arguments.config) as kb:
        build_server(kb.viewed_by(arguments.principal or []), arguments.tenant).run("stdio")
