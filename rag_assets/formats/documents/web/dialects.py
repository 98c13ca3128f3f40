"""Rewrites as plain HTML what a browser would misread: XHTML, and Confluence's storage format."""

import codecs
import html
import re

from turbohtml import Element, Text

_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_SELF_CLOSED = re.compile(rb"<(?!(?:br|hr|img|meta|link|input|col|wbr)\b)([a-z][\w:-]*+)([^<>]*)/>")


def as_html(data: bytes, is_xhtml: bool) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode("utf-8-sig")
    data = _CDATA.sub(_escaped, data)
    # To a browser, `<title/>` opens a title that never ends.
    if is_xhtml or b"<?xml" in data[:100] or b"<ac:" in data or b"<time " in data:
        return _SELF_CLOSED.sub(rb"<\1\2></\1>", data)
    return data


def _escaped(section: re.Match[bytes]) -> bytes:
    if not section[0].endswith(b"]]>"):
        return section[0]
    return section[1].replace(b"&", b"&amp;").replace(b"<", b"&lt;")


def expand_macros(body: Element) -> None:
    for script in body.select("script[type=syntaxhighlighter]"):
        _replace(script, "pre", html.unescape(script.text))
    for date in body.select("time[datetime]:empty"):
        date.set_text(date.attr("datetime") or "")
    for code in body.select(r"ac\:plain-text-body"):
        _replace(code, "pre", code.text)
    for parameter in body.select(r"ac\:parameter"):
        is_shown = parameter.attr("ac:name") in ("title", "key")
        parameter.replace_with(Text(f"{parameter.text} " if is_shown else ""))
    for link in body.select(r"ac\:link"):
        if not link.text.strip() and (target := link.select_one(r"ri\:page, ri\:blog-post, ri\:attachment")):
            link.set_text(target.attr("ri:content-title") or target.attr("ri:filename") or "")
    for status in body.select(r"ac\:task-status"):
        status.set_text("[x] " if status.text.strip() == "complete" else "[ ] ")
    body.remove(r"ac\:task-id, ac\:task-uuid, ac\:placeholder, ac\:adf-attribute, ac\:adf-fallback")
    for selector, tag in ((r"ac\:task-list", "ul"), (r"ac\:task", "li")):
        for element in body.select(selector):
            element.wrap(Element(tag))
    body.strip_tags(r"ac\:task-list, ac\:task, ac\:structured-macro, ac\:rich-text-body, ac\:layout-cell")


def _replace(element: Element, tag: str, text: str) -> None:
    element.replace_with(block := Element(tag))
    block.set_text(text)
