"""What a Markdown comment holds is stored, and is in no chunk, title or link."""

import json
from email.message import EmailMessage

import pytest

from rag_assets.chunking import chunk_document, estimate_tokens
from rag_assets.formats.documents import wiki_links
from tests.support.documents import parse


def chunks(text, format="markdown"):
    return chunk_document(text, format, 256, estimate_tokens)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("<!-- draft -->\nGates open.", "Gates open."),
        ("<!-- draft --> # Gates\n\nOpen.", "# Gates\n\nOpen."),
        ("Gates <!-- draft --> open<!-- a --><!-- b -->. <!-- c -->", "Gates open."),
        ("Gates.\n\n<!--\n# Draft\n\n```\ndraft\n-->\n\nOpen.", "Gates.\n\nOpen."),
        ("Gates <!-- one\n\ntwo --> open.", "Gates open."),
        ("Gates <!-- a <!-- b --> open.", "Gates open."),
        ("Gates.\n\n<!-- never closed\n\nDraft.", "Gates."),
        ("# Gates <!-- draft -->\n\nOpen.", "# Gates\n\nOpen."),
        ("- Gates\n\n    <!-- draft -->\n\n- Open", "- Gates\n\n- Open"),
        ("!!! note\n\n    Gates.\n\n    <!-- draft -->", "!!! note\n\n    Gates."),
        ("| a |\n|---|\n<!-- | draft | -->\n| b <!-- c --> |", "| a |\n|---|\n| b |"),
        ("- A ` tick\n- b <!-- draft --> `c`", "- A ` tick\n- b `c`"),
        ("```\ncode\n```\n<!-- draft -->\nOpen.", "```\ncode\n```\nOpen."),
        ('Gates.\n\n[//]: # (draft)\n[note]: <> "draft"\n\nOpen.', "Gates.\n\nOpen."),
        ("Gates {/* draft */} open.", "Gates open."),
        ("Gates %%draft%% open.\n\n%%\nOne.\n\nTwo.\n%%", "Gates open."),
        ("Gates {% comment %}draft{% endcomment %} open.", "Gates open."),
        ("<!-- draft -->", ""),
    ],
)
def test_a_comment_changes_no_chunk(written, shown):
    assert parse("a.md", written).content == written
    assert chunks(written) == chunks(shown)


@pytest.mark.parametrize(
    "written",
    [
        "Write `<!-- this -->` or ``a ` <!-- b -->``.",
        "```html\n<!-- this -->\n```",
        "- Step\n\n  ~~~\n  <!-- this -->\n  ~~~",
        "Write:\n\n    <p>\n    <!-- this -->",
        "Write \\<!-- this --> so.",
        "It starts with <!-- and goes on.",
        "Use %%time or %%capture.",
        "Print 5%% or 10%% more.",
        "[top]: #start",
    ],
)
def test_what_only_looks_like_a_comment_stays(written):
    assert [chunk.content for chunk in chunks(written)] == [written]


def test_a_page_that_shows_a_comment_keeps_it():
    document = parse("a.html", "<p>Write &lt;!-- this --&gt; so.</p>")
    assert chunks(document.content, document.format)[0].content == "Write <!-- this --> so."


def test_a_comment_gives_no_title_and_no_link():
    text = (
        "Hi <!--\n# Draft\n[a](a.md) [[A]] -->\n\n## Gates <!-- old -->\n\n[b](b.md) <!-- [c](c.md) --> [[B]]"
    )
    document = parse("a.md", text)
    assert (document.title, document.links, wiki_links(text)) == ("Gates", ["b.md"], ["B"])


def test_comments_in_notebooks_and_attachments_are_left_out():
    cell = {"cell_type": "markdown", "metadata": {}, "source": "Gates <!-- draft --> open."}
    notebook = json.dumps({"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": [cell]})
    message = EmailMessage()
    message["Subject"] = "Hours"
    message.add_attachment(cell["source"], filename="a.md")
    for document in (parse("a.ipynb", notebook), parse("a.eml", bytes(message))):
        assert chunks(document.content, document.format)[-1].content.endswith("Gates open.")
