"""What the stores that speak HTTP share. Each finds its files' addresses in its own way."""

import hashlib
from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import IO, NamedTuple
from urllib.parse import quote, urlsplit

from fsspec import AbstractFileSystem
from lxml import etree

from rag_assets.connectors.stores.remote import BLOCK_BYTES, Remote, entity_tag
from rag_assets.errors import SourceUnavailable
from rag_assets.extras import needs_extra

with needs_extra("http", SourceUnavailable):
    import aiohttp
    from fsspec.implementations.http import HTTPFileSystem

TIMEOUT = aiohttp.ClientTimeout(sock_connect=30, sock_read=60)
# What the sitemap protocol allows. It also bounds a page or a folder's listing.
LARGEST_PAGE_BYTES = 50 * 2**20
INDEX_PAGE = "index.html"
PAGE_CONTENT = etree.XPath("//text()[not(parent::script or parent::style)] | //a/@href | //img/@alt")


class Address(NamedTuple):
    url: str
    is_page: bool = False
    signature: str | None = None
    problem: str | None = None


class HttpStore(Remote):
    @abstractmethod
    def _find_addresses(self) -> dict[str, Address]:
        """By location."""

    @cached_property
    def _addresses(self) -> dict[str, Address]:
        with self._explained("listed"):
            return self._find_addresses()

    def _connect(self) -> tuple[AbstractFileSystem, str]:
        # `encoded` sends a signed URL exactly as it was signed.
        options = {"timeout": TIMEOUT, **self.source.storage_options, "encoded": True}
        parts = urlsplit(self.source.path)
        root = parts._replace(path=parts.path or "/", fragment="").geturl()
        return HTTPFileSystem(**options, skip_instance_cache=True), root

    def checksum(self, location: str) -> str:
        with self._explained("read"):
            url = self._path(location)
            tag = entity_tag(self._files.info(url))
            if self._addresses[location].is_page and (not tag or tag.startswith("etag:W/")):
                return _page_checksum(self._fetch(url))
            return tag or self._hash(location)

    def _path(self, location: str) -> str:
        if location not in self._addresses:
            raise SourceUnavailable("The site no longer lists it. The next sync looks again.")
        return escaped(self._addresses[location].url)

    def _open(self, path: str) -> IO[bytes]:
        # With a size, and no blocks, fsspec makes one plain request, which any server can answer.
        file: IO[bytes] = self._files.open(escaped(path), "rb", block_size=0, size=1)
        return file

    def _fetch(self, url: str) -> bytes:
        content = bytearray()
        with self._open(url) as file:
            while block := file.read(BLOCK_BYTES):
                content += block
                if len(content) > LARGEST_PAGE_BYTES:
                    raise ValueError(f"{urlsplit(url).path} is larger than {LARGEST_PAGE_BYTES >> 20} MB")
        return bytes(content)


def escaped(url: str) -> str:
    """Spaces and accents are escaped, and what is escaped already stays as it is."""
    parts = urlsplit(url)
    path, query = (quote(part, safe="%/:?&=@+,;!$'()*[]") for part in (parts.path, parts.query))
    return parts._replace(path=path, query=query).geturl()


def parse_page(content: bytes) -> etree._Element:
    encoding = None
    with suppress(UnicodeDecodeError):
        encoding = content.decode() and "utf-8"
    page = etree.fromstring(content or b" ", etree.HTMLParser(encoding=encoding or None))
    return etree.Element("html") if page is None else page


def found_in(page: etree._Element, path: etree.XPath) -> list[str]:
    found = path(page)
    return [str(item) for item in found] if isinstance(found, list) else []


def _page_checksum(content: bytes) -> str:
    """Of what a reader sees. Many sites put a new token in their scripts and forms at each request."""
    return hashlib.sha256("\0".join(found_in(parse_page(content), PAGE_CONTENT)).encode()).hexdigest()
