"""A file's text, in flat memory."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path

import webencodings

from rag_assets.errors import InputError

# Blocks grow, since often only the header is wanted.
FIRST_BLOCK_BYTES = 1 << 16
BLOCK_BYTES = 1 << 21
MAX_LINE_CHARACTERS = 50_000_000


def read_blocks(path: Path, encoding: str | None) -> Iterator[str]:
    """Pieces of the text with LF line ends. A byte order mark decides, else `encoding`, else UTF-8."""
    default = webencodings.Encoding(encoding or "utf-8", codecs.lookup(encoding or "utf-8"))
    decoder = webencodings.IncrementalDecoder(default, "strict")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        with path.open("rb") as file:
            while block := file.read(min(FIRST_BLOCK_BYTES + file.tell() * 4, BLOCK_BYTES)):
                yield newlines.decode(decoder.decode(block))
        yield newlines.decode(decoder.decode(b"", final=True), final=True)
    except UnicodeError as error:
        raise InputError(
            f"The file is not {getattr(error, 'encoding', default.name)} text. Save it as UTF-8, or set the "
            "source's `encoding`, such as cp1252 for a file from Excel on Windows."
        ) from None


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Each line, with its LF."""
    for text in read_whole_lines(path, encoding):
        yield from io.StringIO(text)


def read_whole_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Pieces of the text that each end where a line does."""
    unfinished = ""
    for block in read_blocks(path, encoding):
        finished, newline, rest = block.rpartition("\n")
        if newline:
            yield unfinished + finished + newline
            unfinished = ""
        unfinished += rest
        if len(unfinished) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"A line is longer than {MAX_LINE_CHARACTERS:,} characters. Write one row a line."
            )
    if unfinished:
        yield unfinished
