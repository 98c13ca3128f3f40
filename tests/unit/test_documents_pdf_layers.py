"""Text in the layers of a PDF, which it calls optional content."""

import pytest

from tests.support.documents import parse

ON, OFF = "4 0 R", "5 0 R"


def text(words, top=600, more=""):
    return f"q BT /F 10 Tf {more} 72 {top} Td ({words}) Tj ET Q "


def layer(name, content):
    return f"/OC /{name} BDC {content} EMC "


def stream(content, entries=""):
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


def read(content, form="", form_layer=None, annotations="", default=f"/OFF [{OFF}]"):
    """`/Part Do` draws the form. The layer `Both` is shown if `On` and `Off` both are."""
    both = f"<< /Type /OCMD /OCGs [{ON} {OFF}] /P /AllOn >>"
    resources = f"""/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>
        /Properties << /On {ON} /Off {OFF} /Both 8 0 R >> /XObject << /Part 7 0 R >> >>"""
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /OCProperties << /OCGs [{ON} {OFF}] /D << {default} >> >> >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 6 0 R {resources} /Annots [{annotations}] >>",
        *["<< /Type /OCG /Name (Layer) >>"] * 2,
        stream(text("Board early.", 700) + content),
        stream(
            form, f"/Subtype /Form /BBox [0 0 595 842] {resources}" + f" /OC {form_layer}" * bool(form_layer)
        ),
        both,
    ]
    file, places = "%PDF-1.7\n", ""
    for number, written in enumerate(objects, 1):
        places += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{written}\nendobj\n"
    size = len(objects) + 1
    table = f"xref\n0 {size}\n0000000000 65535 f \n{places}trailer\n<< /Size {size} /Root 1 0 R >>\n"
    return (
        parse("a.pdf", f"{file}{table}startxref\n{len(file)}\n%%EOF")
        .content.removeprefix("Board early.")
        .strip()
    )


@pytest.mark.parametrize(("name", "reference", "shown"), [("On", ON, "Fares rise."), ("Off", OFF, "")])
def test_text_is_read_only_if_its_layer_is_on(name, reference, shown):
    fares = text("Fares rise.")
    assert read(layer(name, fares)) == shown
    assert read(layer(name, layer("On", f"/P << /MCID 0 >> BDC {fares} EMC"))) == shown
    assert read(layer(name, "/Part Do"), fares) == shown
    assert read("/Part Do", layer(name, fares)) == shown
    assert read("/Part Do", fares, reference) == shown
    assert read(layer(name, text(" ", 650) + fares)) == shown
    assert read("0 0 1 rg 60 590 200 30 re f " + layer(name, text("Fares rise.", more="1 g"))) == shown


@pytest.mark.parametrize(("name", "shown"), [("On", "Fares rise."), ("Off", "")])
def test_the_text_of_a_scan_follows_its_layer(name, shown):
    scan = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID c8> EI Q "
    rest = text(more := "The first boat leaves the north pier at nine.", 500)
    assert read(scan + layer(name, text("Fares rise.", more="3 Tr")) + rest) == f"{shown}\n\n{more}".strip()


@pytest.mark.parametrize(("entry", "shown"), [("", "Fares rise."), (f"/OC {OFF}", "")])
def test_a_typed_note_in_a_layer_is_left_out(entry, shown):
    note = f"<< /Subtype /FreeText /Rect [72 590 200 610] /Contents (Fares rise.) {entry} >>"
    assert read("", annotations=note) == shown


def test_a_layer_may_be_off_by_a_general_rule():
    page = (
        layer("Off", text("Fares fall.", 500))
        + layer("Both", text("Or not.", 400))
        + layer("On", text("Fares rise."))
    )
    assert read(page, default=f"/BaseState /OFF /ON [{ON}]") == "Fares rise."


def test_text_that_a_hidden_layer_repeats_is_read():
    assert read(layer("Off", text("Fares rise.")) + layer("On", text("Fares rise."))) == "Fares rise."


def test_a_box_in_a_hidden_layer_covers_nothing():
    assert read(text("Fares rise.") + layer("Off", "60 590 200 30 re f")) == "Fares rise."
