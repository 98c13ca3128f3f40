"""Documents that people expect to be read. Failing them keeps them from being skipped in silence."""

from rag_assets.errors import InputError
from rag_assets.formats.documents.options import ParseOptions
from rag_assets.parsed import ParsedDocument


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    raise InputError("This format is not supported. Save the file as .docx or PDF, or add it to `exclude`.")
