"""Gives an address the name of a file, whose extension says how it is read."""

import mimetypes
import re
from pathlib import PurePosixPath
from urllib.parse import quote

from rag_assets.connectors.stores.http_client import Reply
from rag_assets.formats.documents.registry import FORMATS, format_of, suffix_of

INDEX_PAGE = "index.html"
SERVER_PAGES = (".php", ".asp", ".aspx", ".jsp", ".cfm", ".cgi")
EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,7}", re.IGNORECASE)
# Python's own table lacks some of these, and the system's differs between machines.
EXTENSIONS = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "application/pdf": ".pdf",
    "application/x-ndjson": ".jsonl",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}
PYTHONS_TYPES = mimetypes.MimeTypes()
ANY_BYTES = ("", "application/octet-stream")
SIGNATURE = re.compile(r"(^|&)(sig|(x-\w+-)?signature)=", re.IGNORECASE)
PART_OF_SIGNATURE = re.compile(
    r"(sig|signature|expires|policy|key-pair-id|awsaccesskeyid|x-(amz|goog)-[\w-]+|s(e|t|p|v|r|pr|k\w+))=",
    re.IGNORECASE,
)


def names_a_file(name: str) -> bool:
    extension = PurePosixPath(name).suffix.lower()
    return bool(EXTENSION.fullmatch(extension)) and extension not in SERVER_PAGES


def is_page(name: str) -> bool:
    return format_of(name) == "html"


def is_binary(name: str) -> bool:
    """Like a PDF. No page's address ends so, while one may well end with .js or .md."""
    format = format_of(name)
    return format is not None and not FORMATS[format].textual


def extension_for(reply: Reply) -> str:
    """Empty if the server does not say what it sends."""
    if reply.media_type in ANY_BYTES:
        return suffix_of(reply.file_name) if names_a_file(reply.file_name) else ""
    return EXTENSIONS.get(reply.media_type) or PYTHONS_TYPES.guess_extension(reply.media_type) or ""


def telling_part(query: str) -> str:
    """Without a signature, which is secret, and new in each listing."""
    parts = query.split("&")
    if SIGNATURE.search(query):
        parts = [part for part in parts if not PART_OF_SIGNATURE.match(part)]
    return quote("&".join(parts), safe="=&%")


def with_query(name: str, query: str) -> str:
    extension = PurePosixPath(name).suffix
    return f"{name.removesuffix(extension)}?{query}{extension}" if query else name
