"""Markdown is kept as written. Only its title and links are looked for, which needs no full parse."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace

from rag_assets.config.settings import Limits
from rag_assets.formats.documents.characters import decode, one_line
from rag_assets.formats.documents.front_matter import split_front_matter
from rag_assets.formats.documents.links import relative_links
from rag_assets.parsed import ParsedDocument

# Patterns start at a literal where they can, and bound or never give back what they match, to stay linear.
_FENCE_OR_COMMENT = re.compile(
    r"\n[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?"
    r"(?:(`{3,}+(?!.*`)|~{3,}+)(?:\n?+.*+)(?>\n(?![ \t>]*+\1[`~]*+$).*+)*+\n?+.*+|<!--(?s:.*?)(?:-->|\Z))",
    re.MULTILINE,
)
_HEADING = re.compile(r"\n(?: {0,3}(#{1,6})[ \t]++(.+)|\n(?![ >#]|[-*+] )(.++)\n(=|-)\4++$)", re.MULTILINE)
_HEADING_MARKUP = re.compile(
    r"!\[[^\[\]]*\]\([^()]*\)|\[(?=[^\[\]]*\]\()|\]\([^()]*\)|\*\*|`"
    r"| #+$| \{#[^{}]*\}$|</?(?:a|img|span)\b[^<>]*>"
)
_LIST_ITEM = re.compile(r"^ *+(?:[-*+]|\d{1,9}[.)]) ", re.MULTILINE)
_CODE_SPAN_OR_ESCAPE = re.compile(r"\\[\[\]`!]|(?<!`)(`{1,8}+)(?!`)(?s:.{1,2000}?)(?<!`)\1(?!`)")
_TARGET = r"<[^<>\n]*+>|(?>[^\s()\\]|\\.|\([^\s()]*+\)){1,2000}+"
_MAY_BE_RELATIVE = re.compile(r"\][(:]\s*+(?!<?https?:|#)|href=.(?!https?:|#)")
_DEFINITION = re.compile(rf"^ {{0,3}}\[(?!\^)([^\[\]]++)\]:\s*+({_TARGET})(?: +[\"'(].*)?$", re.MULTILINE)
_LINK = re.compile(
    r"(?P<image>!?)\[(?P<text>(?>[^\[\]]|\[[^\[\]]*+\])*+)\]"
    rf"(?:\(\s*+(?P<target>{_TARGET})(?:\s++[\"'][^()]*+)?\s*+\)|\[(?P<label>[^\[\]]*+)\])?"
    r"|<a\s[^<>]*?href=[\"'](?P<href>[^\"'<>]*+)"
)


def parse(data: bytes, encoding: str | None, limits: Limits) -> ParsedDocument:
    document, body = split_front_matter(decode(data, encoding), "markdown", limits)
    prose = _FENCE_OR_COMMENT.sub("\n", f"\n\n{body}")
    links = relative_links(_link_targets(prose)) if _MAY_BE_RELATIVE.search(prose) else []
    return replace(document, title=document.title or _top_heading(prose), links=links)


def _top_heading(prose: str) -> str | None:
    title, top_level = None, 7
    for heading in _HEADING.finditer(prose):
        level = len(heading[1]) if heading[1] else "=-".index(heading[4]) + 1
        if level < top_level and (text := one_line(_HEADING_MARKUP.sub("", heading[2] or heading[3]))):
            title, top_level = text, level
        if top_level == 1:
            break
    return title


def _link_targets(prose: str) -> Iterator[str]:
    paragraphs = list(_paragraphs_with_links(prose))
    definitions: dict[str, str] = {}
    for paragraph in paragraphs:
        for label, target in _DEFINITION.findall(paragraph):
            definitions.setdefault(_label(label), target)
    for paragraph in paragraphs:
        for link in _LINK.finditer(_CODE_SPAN_OR_ESCAPE.sub(_masked, _DEFINITION.sub("", paragraph))):
            target = link["href"] or link["target"] or definitions.get(_label(link["label"] or link["text"]))
            if target and not link["image"]:
                yield html.unescape(re.sub(r"\\([^\w\s]|_)", r"\1", target.strip("<>")))


def _paragraphs_with_links(prose: str) -> Iterator[str]:
    in_list = False
    for paragraph in prose.split("\n\n"):
        paragraph = paragraph.lstrip("\n")
        indented = paragraph.startswith(("    ", "\t"))
        if paragraph[:1].strip() or not (in_list or indented):
            in_list = bool(_LIST_ITEM.search(paragraph))
        if ("[" in paragraph or "href" in paragraph) and (in_list or not indented):
            yield paragraph


def _masked(code: re.Match[str]) -> str:
    """Code can be part of a label, but holds no link."""
    return re.sub(r"[\[\]<!]", "", code[0])


def _label(text: str) -> str:
    return " ".join(text.casefold().split())
