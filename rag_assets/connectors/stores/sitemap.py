"""A website, as the pages and files that its sitemap lists."""

import gzip
import io
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit

from lxml import etree

from rag_assets.connectors.stores.base import FileInfo
from rag_assets.connectors.stores.http_base import INDEX_PAGE, LARGEST_PAGE_BYTES, Address, HttpStore
from rag_assets.connectors.stores.web import names_a_file

GZIP_SIGNATURE = b"\x1f\x8b"
MOST_SITEMAPS = 1000
# A `lastmod` that is only a day, in an unknown time zone, says nothing of further edits until then.
DAY_IS_OVER = timedelta(days=2)


class Sitemap(HttpStore):
    def _list(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        for location, address in self._addresses.items():
            if wanted(location):
                yield FileInfo(location, 0, address.signature, problem=address.problem)

    def _find_addresses(self) -> dict[str, Address]:
        addresses: dict[str, Address] = {}
        sitemaps = [self._root]
        for sitemap in sitemaps:
            if len(sitemaps) > MOST_SITEMAPS:
                raise ValueError(f"it lists more than {MOST_SITEMAPS:,} other sitemaps")
            listing = _parse(self._fetch(sitemap), urlsplit(sitemap).path)
            for entry in listing.iterchildren("{*}url", "{*}sitemap"):
                if not (link := (entry.findtext("{*}loc") or "").strip()):
                    continue
                listed = urlsplit(urljoin(sitemap, link))
                url = self._on_this_site(listed)
                if etree.QName(entry).localname == "url":
                    location, is_page = _location(listed)
                    problem = (
                        None if url else f"It is on another site, {listed.hostname}. Add it to `exclude`."
                    )
                    signature = _signature((entry.findtext("{*}lastmod") or "").strip())
                    key = location if url else f"{listed.hostname}/{location}"
                    addresses.setdefault(key, Address(url or "", is_page, signature, problem))
                elif not url:
                    raise ValueError(f"it lists a sitemap on another site, {listed.hostname}")
                elif url not in sitemaps:
                    sitemaps.append(url)
        return addresses

    def _on_this_site(self, url: SplitResult) -> str | None:
        """The source's headers may hold a password, so no other site is asked for anything."""
        root = urlsplit(self._root)
        sites = {((part.hostname or "").removeprefix("www."), part.port) for part in (root, url)}
        return (
            url._replace(scheme=root.scheme, netloc=root.netloc, fragment="").geturl()
            if len(sites) == 1
            else None
        )


def _parse(content: bytes, path: str) -> etree._Element:
    if content.startswith(GZIP_SIGNATURE):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_PAGE_BYTES + 1)
        if len(content) > LARGEST_PAGE_BYTES:
            raise ValueError(f"{path} unpacks to more than {LARGEST_PAGE_BYTES >> 20} MB")
    try:
        listing = etree.fromstring(content.lstrip(), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise ValueError(f"{path} is not a sitemap: {error.msg}") from None
    if etree.QName(listing).localname not in ("urlset", "sitemapindex"):
        raise ValueError(f"{path} is not a sitemap: it has no urlset")
    return listing


def _location(url: SplitResult) -> tuple[str, bool]:
    """A name whose extension says how it is read, and whether it is a page."""
    path = unquote(url.path).replace("\0", "").lstrip("/")
    if not path or path.endswith("/"):
        path += INDEX_PAGE
    elif not names_a_file(path):
        path += ".html"
    stem, _, extension = path.rpartition(".")
    is_page = extension.lower() in ("html", "htm")
    # A page's query tells it from other pages. A file's is its signature.
    return f"{stem}?{quote(url.query, safe='=&%')}.{extension}" if is_page and url.query else path, is_page


def _signature(last_modified: str) -> str | None:
    try:
        moment = datetime.fromisoformat(last_modified)
    except ValueError:
        return None
    is_exact = len(last_modified) > len("2024-03-14") and moment.time() != datetime.min.time()
    return last_modified if is_exact or datetime.now(UTC) - moment.replace(tzinfo=UTC) > DAY_IS_OVER else None
