import pytest

from rag_assets.errors import InputError
from tests.support.documents import cell, docx, paragraph, parse, run, table

STYLES = """
    <w:style w:styleId="Titel"><w:name w:val="Title"/></w:style>
    <w:style w:styleId="Kop2"><w:name w:val="heading 2"/></w:style>
    <w:style w:styleId="Clause"><w:name w:val="Clause"/><w:basedOn w:val="Kop2"/>
      <w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>
    <w:style w:styleId="Loop"><w:name w:val="Loop"/><w:basedOn w:val="Loop"/></w:style>
"""
NUMBERING = """
    <w:abstractNum w:abstractNumId="7">
      <w:lvl w:ilvl="0"><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
      <w:lvl w:ilvl="1"><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1(%2)"/></w:lvl>
      <w:lvl w:ilvl="2"><w:start w:val="4"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%3."/></w:lvl>
      <w:lvl w:ilvl="3"><w:numFmt w:val="bullet"/><w:lvlText w:val="o"/></w:lvl>
    </w:abstractNum>
    <w:num w:numId="1"><w:abstractNumId w:val="7"/></w:num>
    <w:num w:numId="2"><w:abstractNumId w:val="7"/>
      <w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>
"""


def read(*body, **parts):
    return parse("a.docx", docx(*body, styles=STYLES, numbering=NUMBERING, **parts))


def blocks(*body, **parts):
    return read(*body, **parts).content.split("\n\n")


def test_headings_are_found_in_any_language_and_through_inherited_styles():
    styled = [("Lease", "Titel"), ("Parties", "Kop2"), ("Rent", "Clause"), ("Paid monthly.", "Loop")]
    document = read(*(paragraph(text, style=style) for text, style in styled))
    assert document.content == "# Lease\n\n## Parties\n\n## 1. Rent\n\nPaid monthly."
    assert document.title == "Lease"


def test_list_items_get_the_numbers_that_word_shows():
    items = [(1, 0), (1, 1), (1, 1), (1, 2), (1, 3), None, (1, 0), (1, 1), (2, 0)]
    expected = ["1. x", "  1(a) x", "  1(b) x", "    IV. x", "      - x", "x", "2. x", "  2(a) x", "1. x"]
    assert blocks(*(paragraph("x", item=item) for item in items)) == expected


def test_merged_cells_keep_their_columns_and_each_row_reads_alone():
    merged = table(
        [cell("Room", '<w:gridSpan w:val="2"/>'), "Rent"],
        [cell("Attic", '<w:vMerge w:val="restart"/>'), "east", "300"],
        [cell("", "<w:vMerge/>"), "west", "a|b"],
    )
    assert read(merged).content.split("\n") == [
        "| Room |  | Rent |",
        "| --- | --- | --- |",
        "| Attic | east | 300 |",
        r"| Attic | west | a\|b |",
    ]


def test_a_nested_table_stays_in_its_cell():
    assert "| Keys | door, 2; gate, 1 |" in read(table(["Keys", table(["door", "2"], ["gate", "1"])])).content


def test_a_table_of_one_column_is_ordinary_text():
    assert blocks(table([paragraph("Note", style="Kop2") + paragraph("No pets.")])) == ["## Note", "No pets."]


def test_tracked_changes_are_accepted_and_hidden_text_is_left_out():
    changed = paragraph(
        "Notice is ",
        "<w:del><w:r><w:delText>two</w:delText></w:r></w:del>",
        f"<w:moveFrom>{run('four')}</w:moveFrom><w:ins>{run('three')}</w:ins>",
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>(ask first)</w:t></w:r>",
        " months.",
    )
    assert blocks(changed) == ["Notice is three months."]


def test_content_controls_and_text_boxes_are_read_once():
    box = f"<w:txbxContent>{paragraph('Keep the receipt.')}</w:txbxContent>"
    drawing = f"<w:r><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:r>"
    control = f"<w:sdt><w:sdtContent>{paragraph('Pay ', drawing, 'in cash.')}</w:sdtContent></w:sdt>"
    assert blocks(control) == ["Pay in cash.", "Keep the receipt."]


def test_notes_and_headers_are_read_but_page_numbers_are_not():
    assert blocks(
        paragraph("Deposit", '<w:r><w:footnoteReference w:id="2"/></w:r>'),
        footnotes=f'<w:footnote w:id="2">{paragraph("Held in trust.")}</w:footnote>',
        header=paragraph("Harbour Lettings"),
        footer=paragraph("Page 1 of 3"),
    ) == ["Harbour Lettings", "Deposit[^2]", "[^2]: Held in trust."]


def test_links_keep_their_text_and_give_their_relative_targets():
    field = '<w:r><w:instrText>HYPERLINK "fees.docx"</w:instrText></w:r>'
    linked = paragraph("See ", f'<w:hyperlink r:id="link">{run("the rules")}</w:hyperlink>', field)
    document = read(linked, link="house%20rules.docx")
    assert (document.content, document.links) == ("See the rules", ["house rules.docx", "fees.docx"])


def test_the_strict_format_is_read():
    strict = "http://purl.oclc.org/ooxml/wordprocessingml/main"
    assert blocks(paragraph("Parties", style="Kop2"), namespace=strict) == ["## Parties"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (docx(paragraph("Rent"))[:-40], "truncated"),
        (docx("<w:p>"), "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "password.*old .doc"),
        (docx(paragraph("<w:r><w:drawing/></w:r>")), "no text.*OCR"),
        (docx(paragraph(" " * 2**21)), r"limits\.max_unpacked_mb"),
    ],
    ids=["cut short", "broken XML", "password", "only a picture", "too large unpacked"],
)
def test_an_unreadable_file_fails_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        parse("a.docx", data, max_unpacked_mb=1)


def styled(text, properties):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


@pytest.mark.parametrize(
    "properties", ["<w:strike/>", '<w:dstrike w:val="true"/>', '<w:rStyle w:val="Old"/>']
)
def test_struck_out_text_is_left_out(properties):
    styles = '<w:style w:styleId="Gone"><w:rPr><w:strike/></w:rPr></w:style><w:style w:styleId="Old"><w:basedOn w:val="Gone"/></w:style>'
    sentence = paragraph("Dogs are ", styled("not", properties), " allowed.")
    cancelled = paragraph("Old rule. ", styled("New rule.", '<w:strike w:val="0"/>'), style="Old")
    assert (
        parse("a.docx", docx(sentence, cancelled, styles=styles)).content == "Dogs are allowed.\n\nNew rule."
    )


def test_raised_and_lowered_text_makes_no_other_number():
    up, down = (f'<w:vertAlign w:val="{way}script"/>' for way in ("super", "sub"))
    parts = [
        "10",
        styled("-", up),
        styled("12", up),
        " of H",
        styled("2", down),
        "O, 2",
        styled("8", '<w:position w:val="6"/>'),
    ]
    assert parse("a.docx", docx(paragraph(*parts))).content == "10⁻¹² of H₂O, 2⁸"


@pytest.mark.parametrize(
    ("equation", "read"),
    [
        ("<t>E=m</t><sSup><e><t>c</t></e><sup><t>2</t></sup></sSup>", "E=mc²"),
        ("<t>1</t><f><num><t>1</t></num><den><t>2</t></den></f>", "1 1/2"),
        ("<f><num><t>a+b</t></num><den><rad><deg/><e><t>2x</t></e></rad></den></f>", "(a+b)/(√(2x))"),
        ("<t>2</t><d><e><t>a-b</t></e></d>", "2(a-b)"),
        (
            '<nary><naryPr><chr w:val="∑"/></naryPr><sub><t>i=1</t></sub><sup><t>9</t></sup><e><t>i</t></e></nary>',
            "∑_(i=1)⁹ i",
        ),
    ],
)
def test_an_equation_keeps_its_meaning(equation, read):
    assert parse("a.docx", docx(paragraph(f'<oMath xmlns="urn:math">{equation}</oMath>'))).content == read
