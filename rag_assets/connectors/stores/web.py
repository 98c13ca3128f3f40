"""One URL, or the files that a web server's folder pages link to."""

import mimetypes
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from lxml import etree

from rag_assets.config.sources import DocumentSource
from rag_assets.connectors.stores.base import FileInfo, warn_once
from rag_assets.connectors.stores.http_base import (
    INDEX_PAGE,
    Address,
    HttpStore,
    escaped,
    found_in,
    parse_page,
)
from rag_assets.connectors.stores.remote import entity_tag

LINKS = etree.XPath("//a/@href")
WRITTEN_URL = re.compile(r"https?://[^\s\"'<>]+")
# The titles that Apache, nginx and Python give to a folder's listing.
LISTING_TITLE = re.compile("index of |directory listing", re.IGNORECASE)
DEEPEST_FOLDER = 32
SERVER_PAGES = (".php", ".asp", ".aspx", ".jsp", ".cfm", ".cgi")
EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,7}", re.IGNORECASE)
# Python's own table lacks these, and the system's differs between machines.
EXTENSIONS = {
    "text/markdown": ".md",
    "application/x-ndjson": ".jsonl",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
}


class WebFolder(HttpStore):
    def _list(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        for location, address in self._addresses.items():
            if address.url == self._root or wanted(location):
                yield self._asked_about(location, address)

    def _asked_about(self, location: str, address: Address) -> FileInfo:
        """A listing has no sizes, and a file past the limit should not be downloaded."""
        with suppress(FileNotFoundError):  # reading it will say why
            details = self._files.info(self._path(location))
            return FileInfo(
                location, details["size"] or 0, None, None if address.is_page else entity_tag(details)
            )
        return FileInfo(location, 0, None)

    def _find_addresses(self) -> dict[str, Address]:
        name = urlsplit(self._root).path.rpartition("/")[2]
        if not name and isinstance(self.source, DocumentSource):
            return self._with_pages(*self._crawl())
        if not name:
            return self._crawl()[0]
        media_type = self._files.info(escaped(self._root)).get("mimetype", "").strip().lower()
        if names_a_file(name):
            return {name: Address(self._root)}
        extension = EXTENSIONS.get(media_type) or mimetypes.MimeTypes().guess_extension(media_type) or ""
        return {name + extension: Address(self._root, is_page=extension == ".html")}

    def _with_pages(self, files: dict[str, Address], pages: dict[str, Address]) -> dict[str, Address]:
        """Pages are read only when asked for, or when there is nothing else that `path` could mean."""
        if getattr(self.source, "formats", None) == "all" or (not files and list(pages) == [INDEX_PAGE]):
            return pages | files
        if left_out := sorted(pages.keys() - files.keys()):
            warn_once(
                f"{self.source.name}: {len(left_out)} web page(s) whose address ends with /, such as "
                f"{'/' + left_out[0].removesuffix(INDEX_PAGE)!r}, are not read. "
                "Set `formats: all` to read them."
            )
        return files

    def _crawl(self) -> tuple[dict[str, Address], dict[str, Address]]:
        """The files, and the folders' own pages where those are more than listings."""
        root = urlsplit(self._root)
        files: dict[str, Address] = {}
        pages: dict[str, Address] = {}
        folders, seen = [("", self._root)], {""}
        while folders:
            folder, url = folders.pop()
            if folder.count("/") > DEEPEST_FOLDER:
                raise ValueError(f"folders are nested more than {DEEPEST_FOLDER} deep at {folder[:100]}")
            content = self._fetch(url)
            page = parse_page(content)
            if not _is_listing(page, url):
                pages[folder + INDEX_PAGE] = Address(url, is_page=True)
            links = found_in(page, LINKS) + WRITTEN_URL.findall(content.decode(errors="replace"))
            for location, link in _beneath(root, url, links):
                if unquote(location) in seen:
                    continue
                seen.add(unquote(location))
                if not location.endswith("/"):
                    files[location] = Address(link)
                elif self._may_hold_files(location.rstrip("/")):
                    folders.append((location, link))
        return files, pages


def names_a_file(name: str) -> bool:
    extension = PurePosixPath(name).suffix.lower()
    return bool(EXTENSION.fullmatch(extension)) and extension not in SERVER_PAGES


def _beneath(root: SplitResult, page_url: str, links: list[str]) -> Iterator[tuple[str, str]]:
    """The location and URL of each link that stays under the source's own. A signed root signs them all."""
    depth = root.path.count("/")
    for link in links:
        with suppress(ValueError):  # not a URL
            url = urlsplit(urljoin(page_url, link.strip()))
            is_same_site = (url.scheme, url.hostname, url.port) == (root.scheme, root.hostname, root.port)
            path = unquote(url.path)
            if is_same_site and path.startswith(unquote(root.path)) and ".." not in path.split("/"):
                url = url._replace(netloc=root.netloc, query=url.query or root.query, fragment="")
                yield "/".join(url.path.split("/")[depth:]), url.geturl()


def _is_listing(page: etree._Element, url: str) -> bool:
    title = (page.findtext(".//title") or "").strip()
    if not title:
        return not page.xpath("//h1 | //h2 | //p")
    # Caddy and IIS end the title with the folder's path.
    path = unquote(urlsplit(url).path)
    return bool(LISTING_TITLE.match(title)) or title.endswith((path, path.rstrip("/") or path))
