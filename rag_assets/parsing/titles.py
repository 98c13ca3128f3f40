"""The title that a file states in its properties."""

import re

from rag_assets.parsing.characters import one_line

_MADE_UP = re.compile(
    r"^Microsoft \w+ - |^\(?(?:untitled|unspecified|anonymous|title|(?:word )?document|powerpoint presentation)"
    r"(?: document)?[ \d-]*\)?$|^(?:[a-z]:\\|/|file:|about:)|^\S+\.[a-z]{3,4}$|\.(?:docx?|pdf|xlsx?|pptx?|indd|odt|rtf)$",
    re.IGNORECASE,
)


def stated_title(written: str | None) -> str | None:
    """None for what programs fill in when the author gave no title: a file's name, or a placeholder."""
    title = one_line(written or "")
    return title if title and not _MADE_UP.search(title) else None
