"""What every place offers, and which of its files belong to a source."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from rag_assets.config.sources import Source
from rag_assets.errors import InputError


class FileInfo(NamedTuple):
    """`signature` changes whenever the content may have. `checksum` is given where listing it is free.

    `problem` says why a listed file cannot be read. It is that file's failure, and its records are kept.
    """

    location: str
    size: int
    signature: str | None
    checksum: str | None = None
    seconds_unmodified: float = float("inf")
    problem: str | None = None


class FileStore(ABC):
    """A location is relative, with `/`. If the source is one file, that file's location is its name.

    Methods raise `SourceUnavailable` for what may pass, and `InputError` for what will not.
    """

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def entries(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        """Every file whose location is wanted, or the source's one file. Never a partial listing."""

    @abstractmethod
    def checksum(self, location: str) -> str: ...

    @abstractmethod
    def local_copy(self, location: str) -> AbstractContextManager[Path]: ...


def is_hidden(name: str) -> bool:
    """Also the lock files of office programs and editors, and what macOS adds to an archive."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def selector(source: Source, reader_for: Callable[[str], str | None]) -> Callable[[str], bool]:
    included, excluded = _matcher(source.include, True), _matcher(source.exclude, False)
    return lambda location: (
        reader_for(location) is not None
        and not any(map(is_hidden, location.split("/")))
        and included(location)
        and not excluded(location)
    )


def _matcher(patterns: list[str], default: bool) -> Callable[[str], bool]:
    """Patterns as in .gitignore, in any letter case."""
    if not patterns:
        return lambda _: default
    from pathspec import GitIgnoreSpec

    # A backslash is Windows's separator, unless it escapes a character that a name may hold.
    lines = (re.sub(r"\\(?![][!#])", "/", normalize("NFC", line)) for line in _unbraced(patterns))
    try:
        spec = GitIgnoreSpec.from_lines(line.lower().removeprefix("./") for line in lines)
    except (ValueError, re.error) as error:
        raise InputError(f"Correct the source's `include` or `exclude`. {error}.") from None
    return lambda location: spec.match_file(normalize("NFC", location).lower())


def _unbraced(patterns: list[str]) -> Iterator[str]:
    """`*.{md,txt}` is two patterns, as in a shell."""
    for pattern in patterns:
        if found := re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", pattern):
            yield from _unbraced([found[1] + choice.strip() + found[3] for choice in found[2].split(",")])
        else:
            yield pattern
