"""What a parser is told besides a file's bytes."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rag_assets.config.settings import Limits
    from rag_assets.formats.documents.page_cache import PageCache


class ParseOptions(NamedTuple):
    """Only `suffix` of the file's name is given, so that renaming a file cannot change its text."""

    limits: Limits
    suffix: str = ""
    encoding: str | None = None
    ocr: bool = False
    page_cache: PageCache | None = None
