"""Where OCR keeps what it has read, so that no page is read twice."""

from typing import Protocol


class PageCache(Protocol):
    """`digest` is a SHA-256, in hex, of a page's picture and the OCR recipe.

    `text` holds the page's words and their places, so it is as confidential as the document.
    """

    def get(self, digest: str) -> str | None: ...

    def put(self, digest: str, text: str) -> None: ...
