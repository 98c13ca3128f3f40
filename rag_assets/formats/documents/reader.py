"""Reads documents one after another, each with its parser."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from rag_assets.errors import InputError
from rag_assets.formats.documents.registry import find_parser

if TYPE_CHECKING:
    from rag_assets.config.settings import Limits
    from rag_assets.formats.documents.worker import Worker
    from rag_assets.parsed import ParsedDocument


class DocumentReader:
    """Owns the worker process, if one is needed. For one thread at a time."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._worker: Worker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.stop()

    def read(self, name: str, data: bytes, encoding: str | None) -> ParsedDocument | None:
        """None means that the file has no content. No error quotes the document's text."""
        parser = find_parser(name)
        if parser is None:
            raise InputError("This is not a type of document that can be read. Add it to `exclude`.")
        if len(data) > self._limits.max_document_mb * 2**20:
            raise InputError(
                f"The file is over {self._limits.max_document_mb} MB. Split it, or raise "
                "`limits.max_document_mb`."
            )
        if not data or data.isspace():
            return None
        if parser.isolated:
            document = self._running_worker().parse(parser, data, encoding)
        else:
            document = parser.parse(data, encoding, self._limits)
        return document if document.content.strip() else None

    def _running_worker(self) -> Worker:
        from rag_assets.formats.documents.worker import Worker

        if not (self._worker and self._worker.is_running()):
            self._worker = Worker(self._limits)
        return self._worker
