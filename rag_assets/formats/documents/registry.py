"""Which parser reads which file."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rag_assets.config.settings import Limits
    from rag_assets.parsed import ParsedDocument


class Parser(NamedTuple):
    """A module with `parse(data, encoding, limits) -> ParsedDocument`.

    Raise `version` when it would read some file differently. An `isolated` one runs in the worker process.
    """

    module: str
    version: int
    extensions: str
    isolated: bool = False

    def parse(self, data: bytes, encoding: str | None, limits: Limits) -> ParsedDocument:
        document: ParsedDocument = import_module(self.module).parse(data, encoding, limits)
        return document


PARSERS = [
    Parser("rag_assets.formats.documents.parsers.markdown", 1, ".md .markdown .mdx .mdown .mkd"),
    Parser("rag_assets.formats.documents.parsers.text", 1, ".txt .text .rst .adoc .asciidoc .org"),
    Parser("rag_assets.formats.documents.parsers.yaml", 1, ".yaml .yml"),
    Parser("rag_assets.formats.documents.parsers.pdf", 2, ".pdf", isolated=True),
    Parser("rag_assets.formats.documents.parsers.docx", 1, ".docx .docm", isolated=True),
    Parser("rag_assets.formats.documents.parsers.html", 1, ".html .htm .xhtml", isolated=True),
    Parser(
        "rag_assets.formats.documents.parsers.unsupported",
        1,
        ".doc .rtf .odt .pages .ppt .pptx .odp .epub .mht",
    ),
]


def find_parser(name: str) -> Parser | None:
    _, dot, extension = name.lower().rpartition(".")
    return next((parser for parser in PARSERS if dot + extension in parser.extensions.split()), None)


def parser_for(name: str) -> str | None:
    """The recipe that reads this file, like "markdown/1", or None if it is not a document."""
    parser = find_parser(name)
    return f"{parser.module.rpartition('.')[2]}/{parser.version}" if parser else None
