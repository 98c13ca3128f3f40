"""Builds small OpenDocument, EPUB and Outlook files."""

import struct
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

_PREFIXES = {name: name for name in ("office", "text", "table", "style", "presentation")}
_PREFIXES |= {"draw": "drawing", "fo": "xsl-fo-compatible"}
_NAMESPACES = " ".join(
    f'xmlns:{p}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for p, name in _PREFIXES.items()
)
_STYLES = """
<style:style style:name="struck" style:family="text"><style:text-properties style:text-line-through-style="solid"/></style:style>
<style:style style:name="up" style:family="text"><style:text-properties style:text-position="super 58%"/></style:style>
<style:style style:name="loud" style:family="text"><style:text-properties fo:font-weight="bold" fo:font-style="italic"/></style:style>
<style:style style:name="unseen" style:family="drawing-page"><style:drawing-page-properties presentation:visibility="hidden"/></style:style>
"""


def zipped(parts):
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def opendocument(kind, body, parts=None):
    """`kind` is text, presentation or spreadsheet. The styles `struck`, `up`, `loud` and `unseen` are defined."""
    content = f"""<office:document-content {_NAMESPACES} xmlns:xlink="http://www.w3.org/1999/xlink">
    <office:automatic-styles>{_STYLES}</office:automatic-styles>
    <office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"""
    return zipped(
        {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content} | (parts or {})
    )


def span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


def epub(*chapters, css="", parts=None):
    """The chapters are listed in the manifest in the opposite order to the spine's."""
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{n}" href="text/part%20{n}.xhtml" media-type="application/xhtml+xml"/>'
        for n in reversed(numbers)
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    package = f"""<package xmlns="http://www.idpf.org/2007/opf"><metadata><title xmlns="urn:dc">Tide tables</title></metadata>
    <manifest>{items}<item id="s" href="s.css" media-type="text/css"/></manifest><spine>{spine}</spine></package>"""
    pages = {
        f"book/text/part {n}.xhtml": f"<html><head><title/></head><body>{chapters[n]}</body></html>"
        for n in numbers
    }
    container = '<container><rootfiles><rootfile full-path="book/a.opf"/></rootfiles></container>'
    return zipped(
        {"META-INF/container.xml": container, "book/a.opf": package, "book/s.css": css}
        | pages
        | (parts or {})
    )


def outlook_message(properties):
    """A compound file of one sector of tables, two of names and one of small streams. Texts are by property id."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    streams = {f"__substg1.0_{id_:04X}001F": text.encode("utf-16-le") for id_, text in properties.items()}
    listed = b"".join(
        struct.pack("<HHIQ", 0x1F, id_, 6, 2 * len(text) + 2) for id_, text in properties.items()
    )
    streams["__properties_version1.0"] = bytes(32) + listed

    def entry(name, kind, sibling, child, start, size):
        spelled = name.encode("utf-16-le") + b"\0\0"
        return struct.pack(
            "<64sHBB3I36xIQ", spelled, len(spelled), kind, 1, free, sibling, child, start, size
        )

    def table(numbers):
        return struct.pack("<128I", *numbers, *[free] * (128 - len(numbers)))

    entries, chain, small = [entry("Root Entry", 5, free, 1, 4, 512)], [], b""
    for number, (name, data) in enumerate(streams.items(), 1):
        entries.append(
            entry(name, 2, number + 1 if number < len(streams) else free, free, len(chain), len(data))
        )
        count = -(-len(data) // 64)
        chain += [*range(len(chain) + 1, len(chain) + count), end]
        small += data.ljust(64 * count, b"\0")
    header = struct.pack(
        "<8s16x5H10x8I", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, 3, 1, end, 0
    )
    sectors = [
        table([0xFFFFFFFD, 2, end, end, end]),
        b"".join(entries).ljust(1024, b"\0"),
        table(chain),
        small.ljust(512, b"\0"),
    ]
    return b"".join([header, table([0])[:436], *sectors])
