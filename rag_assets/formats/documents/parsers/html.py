"""A web page's main content as Markdown."""

import turbohtml

from rag_assets.errors import InputError
from rag_assets.formats.documents.characters import one_line, refuse_binary
from rag_assets.formats.documents.links import relative_links
from rag_assets.formats.documents.options import ParseOptions
from rag_assets.formats.documents.titles import stated_title
from rag_assets.formats.documents.web.main_content import main_content
from rag_assets.formats.documents.web.markdown import to_markdown
from rag_assets.parsed import ParsedDocument


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    """A page is decoded as a browser would, so the source's `encoding` does not apply."""
    refuse_binary(data, None)
    page = turbohtml.parse(data, detect_encoding=True, positions=False, scripting=True)
    stated = page.select_one("head > title")
    has_pictures_or_scripts = bool(page.select_one("script, img, frame, iframe"))
    main = main_content(page.select_one("body") or turbohtml.Element("body"))
    links = relative_links(link.attr("href") or "" for link in main.select("a[href]"))
    heading = next(filter(None, (one_line(h1.text) for h1 in main.select("h1"))), None)
    content = to_markdown(main)
    if not content and has_pictures_or_scripts:
        raise InputError(
            "The page has no text of its own: scripts, frames or pictures draw it. Save it from a browser "
            "once it has loaded, or add it to `exclude`."
        )
    title = stated_title(stated.text if stated else None) or heading
    return ParsedDocument(content, "html", title, links=links)
