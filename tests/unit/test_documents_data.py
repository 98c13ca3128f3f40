"""JSON, XML, notebooks and source code."""

import json
import re

import pytest

from rag_assets.chunking import chunk_document, estimate_tokens
from rag_assets.errors import InputError
from tests.support.documents import parse


def test_json_is_an_outline_with_values_as_written():
    document = parse(
        "a.json",
        '\ufeff{"title": "Caf\\u00e9", "v": 1.10, "open": true, "days": [{"n": 1, "note": "a\\nb"}, null]}',
    )
    assert (
        document.content
        == "title: Café\nv: 1.10\nopen: true\ndays:\n  - n: 1\n    note: a\n      b\n  - null"
    )
    assert document.title == "Café"


def test_json_lines_are_outlines_one_after_another():
    assert parse("a.jsonl", '{"a": 1}\r\n\r\n{"a": 2}\r\n').content == "a: 1\n\na: 2"


def test_xml_is_an_outline_whose_sentences_are_whole():
    written = """<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE guide [<!ENTITY us "Quay Café">]>
    <guide xmlns="urn:g"><title>Rules</title><!-- draft --><fee unit="EUR">12</fee>
    <p>&us; is <del>not</del> open above 10<sup>4</sup> <b>feet</b>.</p></guide>"""
    document = parse("a.xml", written.encode("latin-1"))
    assert (
        document.content
        == "guide:\n  title: Rules\n  fee (unit: EUR): 12\n  p: Quay Café is open above 10⁴ feet."
    )
    assert document.title == "Rules"


def test_xml_does_not_bring_in_another_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("elsewhere")
    assert (
        parse("a.xml", f'<!DOCTYPE a [<!ENTITY more SYSTEM "{other}">]><a>See &more;</a>').content
        == "a: See &more;"
    )


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.json", '{"a": 1,\n"private": }', "line 2"),
        ("a.json", "[" * 101 + "]" * 101, "max_nesting"),
        ("a.json", "[" * 100_000, "max_nesting"),
        ("a.xml", "<a>\n<private></a>", "line 2"),
        ("a.xml", "<a>" * 101 + "</a>" * 101, "max_nesting"),
        ("a.xml", "<a>" * 5000, "too deep"),
        ("a.ipynb", '{"cells": [\n<<<<<<< private', "merge conflict"),
        ("a.ipynb", "[]", "notebook"),
        ("a.js", "var a=1;" * 5000, "minified"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_names_the_cause_and_quotes_nothing(name, data, cause):
    with pytest.raises(InputError, match=cause) as failure:
        parse(name, data)
    assert "private" not in str(failure.value)


def test_a_notebook_has_its_text_its_code_and_the_start_of_its_output():
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["10%\r\x1b[1m100%\x1b[0m\n", "row\n" * 5000]},
        {"output_type": "stream", "name": "stderr", "text": "DeprecationWarning"},
        {
            "output_type": "display_data",
            "metadata": {},
            "data": {"image/png": "iVBO", "text/plain": "<Figure size 6x4>"},
        },
    ]
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": ["# Tides\n", "See [notes](notes.md)."]},
        {"cell_type": "code", "metadata": {}, "source": "# Plot\nplot()", "outputs": outputs},
    ]
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 2,
        "metadata": {"language_info": {"name": "python"}},
        "cells": cells,
    }
    document = parse("a.ipynb", json.dumps(notebook))
    assert document.content.startswith(
        "# Tides\nSee [notes](notes.md).\n\n```python\n# Plot\nplot()\n```\n\n```output\n100%\nrow"
    )
    assert document.content.endswith("row\n…\n```") and len(document.content) < 2200
    assert (document.title, document.links) == ("Tides", ["notes.md"])


PYTHON = '''import os

class Cart:
    """Holds things.

def not_code():
    """

    # Adds up.
    @cached
    async def total(
        self,
    ):
        def inner():
            pass

if os.name:
    main()
'''
SOURCES = {
    "a.py": (PYTHON, ["Cart", "Cart.total", "(top level)"]),
    "a.ts": (
        "export const add = (a: number) => {\n};\nclass Cart {\n  total(): number {\n    if (a) {\n    }\n  }\n}",
        ["add", "Cart", "Cart.total"],
    ),
    "a.go": ("package a\n\ntype Cart struct {\n}\n\nfunc (c *Cart) Total() int {\n}", ["Cart", "Total"]),
    "a.java": (
        "class Cart {\n  int n = size();\n  public List<Item> all(int a)\n  {\n  }\n}",
        ["Cart", "Cart.all"],
    ),
    "a.c": (
        "int declared(int a);\nstatic int\ntotal(void)\n{\n#ifdef A\n#endif\nout:\n  return 1;\n}",
        ["total"],
    ),
    "a.rs": ("impl<T> Show for Cart<T> {\n    pub(crate) fn show(&self) {\n    }\n}", ["Cart", "Cart.show"]),
    "a.rb": ("module Shop\n  def total\n    1\n  end\nend", ["Shop", "Shop.total"]),
    "a.sql": (
        "CREATE TABLE stock (\n  n int\n);\ncreate or replace view low as\nselect 1;",
        ["stock", "low"],
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_code_has_a_heading_for_each_definition_and_loses_no_line(name):
    code, definitions = SOURCES[name]
    content = parse(name, code).content
    assert re.findall(r"^#+ (.+)\n\n```", content, re.MULTILINE) == definitions
    assert re.sub(r"^(#+ .+\n\n)?```.*", "", content, flags=re.MULTILINE).split() == code.split()


def test_chunks_of_code_are_cut_between_definitions():
    functions = [
        f"# Step {n}.\ndef step_{n}():\n" + f"    total = total + weights[{n}]\n" * 12 for n in range(4)
    ]
    document = parse("a.py", "\n\n".join(functions))
    chunks = chunk_document(document.content, document.format, 256, estimate_tokens)
    assert [chunk.metadata["heading"] for chunk in chunks] == [f"step_{n}" for n in range(4)]
    assert all(function in chunk.content for function, chunk in zip(functions, chunks, strict=True))
