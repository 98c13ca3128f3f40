"""Documents that people expect to be read. Failing them keeps them from being skipped in silence."""

from rag_assets.config.settings import Limits
from rag_assets.errors import InputError
from rag_assets.parsed import ParsedDocument


def parse(data: bytes, encoding: str | None, limits: Limits) -> ParsedDocument:
    raise InputError("This format is not supported. Save the file as .docx or PDF, or add it to `exclude`.")
