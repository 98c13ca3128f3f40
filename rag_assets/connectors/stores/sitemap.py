"""A website, as the pages and files that its sitemap lists."""

import gzip
import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from lxml import etree

from rag_assets.connectors.stores.base import FileInfo, matcher, selector
from rag_assets.connectors.stores.http_base import LARGEST_PAGE_BYTES, HttpStore, is_answer
from rag_assets.connectors.stores.http_client import Reply
from rag_assets.connectors.stores.http_names import (
    EXTENSIONS,
    extension_for,
    is_binary,
    is_page,
    names_a_file,
    telling_part,
    with_query,
)
from rag_assets.connectors.stores.http_replies import is_same_site, require_content
from rag_assets.errors import SourceUnavailable
from rag_assets.formats.documents.registry import format_of

GZIP_SIGNATURE = b"\x1f\x8b"
MOST_SITEMAPS = 1000
# A `lastmod` that is only a day, in an unknown time zone, says nothing of further edits until then.
DAY_IS_OVER = timedelta(days=2)


class Listed(NamedTuple):
    """`name` is what its address suggests. If the server sends another type, `stem` gets that extension.

    It has no `stem` if the address leaves no doubt.
    """

    url: str
    name: str
    stem: str | None
    signature: str | None


class Sitemap(HttpStore):
    def _list(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        # An entry's own name comes last, and so is preferred.
        names = sorted(self._earlier, key=lambda name: name in self._listed)
        earlier = {listed.name: name for name in names if (listed := self._listed_as(name))}
        for listed in filter(self._may_be_wanted(wanted), self._listed.values()):
            file = self._look_at(listed, earlier.get(listed.name, listed.name))
            if file and wanted(file.location):
                yield file

    def _may_be_wanted(self, wanted: Callable[[str], bool]) -> Callable[[Listed], bool]:
        """So that nothing else is asked for."""
        selects, excludes = selector(self.source, lambda _: "any"), matcher(self.source.exclude, False)

        def may_be(listed: Listed) -> bool:
            if not listed.stem:
                return wanted(listed.name)
            names = [listed.name, *(listed.stem + extension for extension in EXTENSIONS.values())]
            return not excludes(listed.name) and any(map(selects, names))

        return may_be

    def _look_at(self, listed: Listed, name: str) -> FileInfo | None:
        """None if it is gone. It keeps `name` until the server says what it is."""
        if not is_same_site(listed.url, self._root):
            problem = f"It is on another site, {urlsplit(listed.url).hostname}. Add it to `exclude`."
            return FileInfo(name, 0, None, problem=problem)
        if listed.signature and listed.signature == self._earlier.get(name):
            return FileInfo(name, 0, listed.signature)
        reply = self._ask_about(listed.url)
        if reply and reply.is_gone:
            return None
        if reply and is_answer(reply):
            typed = _name_by_type(listed, reply)
            # A login page in a file's place must not pass for its new type.
            if typed == name or name not in self._earlier or self._can_read(typed):
                name = typed
        if self._listed_as(name) is not listed:
            problem = f"It would be named {name!r}, as another address is. Add one to `exclude`."
            return FileInfo(listed.name, 0, None, problem=problem)
        file = self._describe(name, reply)
        return file._replace(signature=listed.signature or file.signature)

    def _can_read(self, name: str) -> bool:
        with suppress(SourceUnavailable):
            return bool(self.checksum(name))
        return False

    def _url_of(self, location: str) -> str | None:
        listed = self._listed_as(location)
        return listed.url if listed and is_same_site(listed.url, self._root) else None

    def _listed_as(self, name: str) -> Listed | None:
        return self._listed.get(name) or self._by_stem.get(name.rpartition(".")[0])

    @cached_property
    def _by_stem(self) -> dict[str, Listed]:
        return {listed.stem: listed for listed in self._listed.values() if listed.stem}

    @cached_property
    def _listed(self) -> dict[str, Listed]:
        """By the name that each address suggests."""
        by_path: defaultdict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        with self._explained("listed"):
            for url, last_modified in self._entries():
                parts = urlsplit(url)
                site = "" if is_same_site(url, self._root) else f"{parts.hostname}/"
                path = site + unquote(parts.path).replace("\0", "").lstrip("/")
                by_path[path].setdefault(telling_part(parts.query), (url, last_modified))
        found: dict[str, Listed] = {}
        for path, by_query in by_path.items():
            for query, (url, last_modified) in by_query.items():
                name, stem = _name_and_stem(path, query, is_alone=len(by_query) == 1)
                found.setdefault(name, Listed(url, name, stem, _signature(last_modified)))
        return found

    def _entries(self) -> Iterator[tuple[str, str]]:
        """Each address, with its `lastmod`."""
        sitemaps = [self._root]
        for sitemap in sitemaps:
            if len(sitemaps) > MOST_SITEMAPS:
                raise ValueError(f"it lists more than {MOST_SITEMAPS:,} other sitemaps")
            reply, content = self._fetch(sitemap)
            require_content(reply)
            for entry in _parse(content, urlsplit(sitemap).path).iterchildren("{*}url", "{*}sitemap"):
                if not (link := (entry.findtext("{*}loc") or "").strip()):
                    continue
                url = self._as_the_source_spells(urljoin(reply.url, link))
                if etree.QName(entry).localname == "url":
                    yield url, (entry.findtext("{*}lastmod") or "").strip()
                elif not is_same_site(url, self._root):
                    raise ValueError(f"it lists a sitemap on another site, {urlsplit(url).hostname}")
                elif url not in sitemaps:
                    sitemaps.append(url)

    def _as_the_source_spells(self, url: str) -> str:
        """Only that origin is sent the source's headers."""
        root = urlsplit(self._root)
        if not is_same_site(url, self._root):
            return url
        return urlsplit(url)._replace(scheme=root.scheme, netloc=root.netloc, fragment="").geturl()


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


def _name_and_stem(path: str, query: str, *, is_alone: bool) -> tuple[str, str | None]:
    if not path or path.endswith("/"):
        path += "index"
    if not names_a_file(path):
        stem = f"{path}?{query}" if query else path
        return f"{stem}.html", stem
    # A page's query tells it from other pages. A file's is mostly its version, unless others share its path.
    query = query if path.lower().endswith((".html", ".htm")) or not is_alone else ""
    is_certain = is_page(path) or is_binary(path)
    return with_query(path, query), None if is_certain else f"{path}?{query}" if query else path


def _name_by_type(listed: Listed, reply: Reply) -> str:
    extension = extension_for(reply)
    if not (listed.stem and extension):
        return listed.name
    # Servers give text files all sorts of types, so those keep the extension that they have.
    has_none = listed.name == f"{listed.stem}.html"
    if has_none or is_page(extension) or (is_binary(extension) and not format_of(listed.name)):
        return listed.stem + extension
    return listed.name


def _signature(last_modified: str) -> str | None:
    try:
        moment = datetime.fromisoformat(last_modified)
    except ValueError:
        return None
    is_exact = len(last_modified) > len("2024-03-14") and moment.time() != datetime.min.time()
    is_final = is_exact or datetime.now(UTC) - moment.replace(tzinfo=UTC) > DAY_IS_OVER
    return f"lastmod:{last_modified}" if is_final else None
