import subprocess
import sys

import pytest

from rag_assets.config.settings import Limits
from rag_assets.errors import InputError, SourceUnavailable
from rag_assets.formats.documents import DocumentReader, parser_for
from rag_assets.formats.documents.registry import FORMATS
from tests.support.documents import docx, lines, paragraph, pdf, source

FAULTY_PARSER = """
import os, time

def parse(data, path):
    if data == b"hang":
        time.sleep(60)
    if data == b"crash":
        os.kill(os.getpid(), 9)
    if data == b"grow":
        bytearray(2**30)
    raise ValueError(data)
"""
READ_UNDER_A_CAP = """
import resource, sys
from rag_assets.config.settings import Limits
from rag_assets.config.sources import DocumentSource
from rag_assets.errors import InputError
from rag_assets.formats.documents import DocumentReader

resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28))
with DocumentReader(DocumentSource(name="a", kind="documents", path="."), Limits(max_unpacked_mb=5), None) as reader:
    try:
        reader.read(sys.argv[1], sys.stdin.buffer.read(), None)
    except InputError as error:
        print(error)
"""
MULTIPLYING_ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY_PARSER)
    limits = Limits(parse_seconds=3, parse_memory_mb=500)
    with DocumentReader(source(parsers={".faulty": "faulty:parse"}), limits, tmp_path) as reader:
        yield reader


def test_the_extension_chooses_the_parser_in_any_case():
    assert [parser_for(name, source()) for name in ("a/B.MD", "c.v2.Pdf", "d.png", "md")] == [
        f"markdown/{FORMATS['markdown'].version}",
        f"pdf/{FORMATS['pdf'].version}",
        None,
        None,
    ]


def test_each_format_is_read(reader):
    files = {
        "a.pdf": pdf(lines("Hello")),
        "a.docx": docx(paragraph("Hello")),
        "a.htm": b"<p>Hello",
        "a.md": b"Hello",
    }
    assert [reader.read(name, data, None).content for name, data in files.items()] == ["Hello"] * 4


@pytest.mark.parametrize("data", [b"", b" \r\n", b"\xef\xbb\xbf", b"---\ntitle: Later\n---\n"])
def test_a_file_with_no_content_gives_nothing(reader, data):
    assert reader.read("a.md", data, None) is None


def test_a_file_that_is_too_large_is_refused():
    with pytest.raises(InputError, match=r"limits\.max_document_mb"):
        DocumentReader(source(), Limits(max_document_mb=1), None).read("a.md", b"word " * 2**18, None)


def test_an_office_format_that_cannot_be_read_says_how_to_save_it(reader):
    with pytest.raises(InputError, match=r"\.docx or PDF"):
        reader.read("a.rtf", rb"{\rtf1 Hello}", None)


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (b"hang", SourceUnavailable, r"limits\.parse_seconds"),
        (b"crash", InputError, "crashed"),
        (b"private words", InputError, "faulty:parse raised ValueError at line 11 of faulty.py"),
        pytest.param(
            b"grow",
            InputError,
            r"limits\.parse_memory_mb",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap"),
        ),
    ],
)
def test_a_faulty_parser_fails_one_file_without_quoting_it(reader, data, error, cause):
    with pytest.raises(error, match=cause) as failure:
        reader.read("a.faulty", data, None)
    assert "private" not in str(failure.value)
    assert reader.read("a.html", b"<p>Next", None).content == "Next"


@pytest.mark.parametrize(
    ("name", "data", "setting"),
    [
        ("a.yaml", MULTIPLYING_ALIASES.encode(), "max_aliases"),
        ("a.md", f"---\n{MULTIPLYING_ALIASES}---\nText".encode(), "max_aliases"),
        ("a.yaml", b"- " * 100_000, "max_nesting"),
        ("a.yaml", b"&self [*self]", "max_nesting"),
        ("a.yaml", b"a: &a " + b"x" * 10**6 + b"\nb: [" + b"*a, " * 5000 + b"]", "max_document_mb"),
        ("a.docx", docx("<w:p/>" * 2_000_000), "max_unpacked_mb"),
    ],
    ids=["aliases", "aliases in front matter", "nesting", "cycle", "large aliases", "unpacked size"],
)
def test_a_file_past_a_limit_is_refused_in_little_memory(name, data, setting):
    reading = subprocess.run([sys.executable, "-c", READ_UNDER_A_CAP, name], input=data, capture_output=True)
    assert f"`limits.{setting}`" in reading.stdout.decode()


def test_importing_loads_no_format_library():
    program = "import sys, rag_assets.formats.documents, rag_assets.chunking; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"yaml", "pydantic", "lxml", "pypdfium2", "turbohtml"} & set(loaded)
