"""Stands between every connector and the pipeline, so that none of them can load a private key."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from rag_assets.connectors.base import Connector, Content, Item, Listing, Scan
from rag_assets.connectors.secrets import without_private_keys
from rag_assets.formats.documents import DocumentReader
from rag_assets.parsed import Json


class Screened(Connector):
    def __init__(self, connector: Connector) -> None:
        super().__init__(connector.source, connector.context)
        self._connector = connector
        self.default_poll_interval = connector.default_poll_interval
        self.resources.callback(connector.close)

    def scan(self, request: Scan) -> Listing:
        return self._connector.scan(request)

    @contextmanager
    def read(self, item: Item, column_types: Json) -> Iterator[Content]:
        with self._connector.read(item, column_types) as content:
            yield replace(content, entries=without_private_keys(content.entries))

    @cached_property
    def document_reader(self) -> DocumentReader:
        return self._connector.document_reader
