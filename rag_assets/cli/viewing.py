"""Opens the knowledge base for a command that reads."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from rag_assets.api import KnowledgeBase
from rag_assets.viewer import Viewer


@contextmanager
def open_viewer(arguments: Namespace) -> Iterator[Viewer]:
    with KnowledgeBase.from_config(arguments.config) as kb:
        yield kb if arguments.principal is None else kb.viewed_by(arguments.principal)
