"""Tells whether a reply is what was asked for, or something in its place, such as a login page."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from lxml import etree

from rag_assets.connectors.stores.http_client import DEFAULT_PORTS, WHOLE_CONTENT, Reply, origin

LOGIN_WORD = re.compile(r"(?:log|sign)[-_]?(?:in|on)(?![a-z])|(?<![a-z])(?:sso|saml2?|o?auth2?)(?![a-z])")
LANGUAGE_FOLDER = re.compile(r"[a-z]{2}([-_][a-z]{2,4})?/?")
PASSWORD_FIELD = etree.XPath("//input[translate(@type, 'PASWORD', 'pasword') = 'password']")
# Any page may have a login form in a corner. One with less text than this has nothing else.
LOGIN_PAGE_CHARACTERS = 500
VISIBLE_TEXT = etree.XPath("//text()[not(parent::script or parent::style)]")


def require_content(reply: Reply) -> None:
    if reply.status not in WHOLE_CONTENT:
        moved = f", after a redirect to {_shown(reply.url)}" if reply.url != reply.asked else ""
        if origin(reply.url) != origin(reply.asked):
            moved += ", which is sent none of the source's headers"
        raise refusal(reply, f"answers with status {reply.status}{moved}")


def require_same_page(reply: Reply) -> None:
    """A page may have moved for good, or have another spelling of its address. Nothing else may answer for it."""
    if reply.url == reply.asked:
        return
    asked, final = _place(reply.asked), _place(reply.url)
    if not is_same_site(reply.asked, reply.url):
        raise refusal(reply, f"redirects to another site, {_shown(reply.url)}")
    if _names_login(reply.url) and not _names_login(reply.asked):
        raise refusal(reply, f"redirects to a login page, {_shown(reply.url)}")
    keeps_query = urlsplit(reply.asked).query in urlsplit(reply.url).query
    keeps_name = asked.name == final.name or (
        final.parent == asked and bool(LANGUAGE_FOLDER.fullmatch(final.name))
    )
    # A site that has lost a page often sends its visitors up to a section's page, or home.
    if final in asked.parents or (reply.is_detour and not (keeps_name and keeps_query)):
        raise refusal(reply, f"redirects to another page, {_shown(reply.url)}")


def refuse_login_form(reply: Reply, page: etree._Element) -> None:
    if PASSWORD_FIELD(page) and not _names_login(reply.asked):
        text = "".join(found_in(page, VISIBLE_TEXT))
        if len("".join(text.split())) < LOGIN_PAGE_CHARACTERS:
            raise refusal(reply, "answers with a login page")


def ends_at_login(reply: Reply) -> bool:
    """Stricter than for a page, since a file's signed address may well have "auth" in it."""
    return reply.url != reply.asked and bool(LOGIN_WORD.fullmatch(_place(reply.url).name))


def refusal(reply: Reply, what: str) -> ValueError:
    return ValueError(f"{urlsplit(reply.asked).path} {what}")


def is_same_site(one: str, other: str) -> bool:
    """With or without `www.`, and by HTTP or HTTPS."""
    sites = {
        ((host or "").removeprefix("www."), None if port == DEFAULT_PORTS.get(scheme) else port)
        for scheme, host, port in map(origin, (one, other))
    }
    return len(sites) == 1


def found_in(page: etree._Element, path: etree.XPath) -> list[str]:
    found = path(page)
    return [str(item) for item in found] if isinstance(found, list) else []


def _place(url: str) -> PurePosixPath:
    """The same for /about, /About/, /about.html and /about/index.php."""
    path = re.sub(r"\.(html?|php|aspx?|jsp)$", "", unquote(urlsplit(url).path).lower())
    return PurePosixPath("/", path.removesuffix("/index").strip("/"))


def _names_login(url: str) -> bool:
    parts = urlsplit(url)
    return bool(LOGIN_WORD.search(unquote(f"{parts.path}?{parts.query}").lower()))


def _shown(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
