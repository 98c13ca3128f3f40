"""Gives a text one spelling of its layout, so that reformatting a document embeds nothing again.

Formatters and site generators change the level of headings, the padding of tables and the space between
blocks, in every file at once. Code is left as it is.
"""

import re

from rag_assets.chunking.blocks import Block, find_blocks, is_markdown

CODE_INDENT = 4

_PADDING = re.compile(r"(?<=\S)[ \t\xa0]+")
_RULE = re.compile("-{4,}")


def respaced(text: str, format: str) -> tuple[str, list[Block]]:
    """The new text, and its blocks."""
    parts, blocks = [], []
    length, previous = 0, None
    for block in find_blocks(text, format):
        gap = _gap(text, previous, block)
        written = _written(text, block, format)
        parts += [gap, written]
        start, length = length + len(gap), length + len(gap) + len(written)
        blocks.append(Block(block.kind, start, length, block.indent, block.level, block.title))
        previous = block
    return "".join(parts), blocks


def _gap(text: str, before: Block | None, after: Block) -> str:
    if before is None:
        return ""
    apart = "heading" in (before.kind, after.kind) or text.count("\n", before.end, after.start) > 1
    return "\n\n" if apart else "\n"


def _written(text: str, block: Block, format: str) -> str:
    if block.kind == "heading":
        return f"# {block.title}"
    written = text[block.start : block.end]
    if not is_markdown(format) or block.kind == "fence" or block.indent >= CODE_INDENT:
        return written
    if block.kind == "table":
        header, rule, *rows = written.split("\n")
        written = "\n".join([header, _RULE.sub("---", rule), *rows])
    is_padded = "  " in written or "\t" in written or "\xa0" in written
    return _PADDING.sub(" ", written) if is_padded else written
