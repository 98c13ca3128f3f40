"""Shapes that a slide show does not show."""

from io import BytesIO

import pptx
import pytest
from lxml import etree
from PIL import Image
from pptx.enum.shapes import MSO_SHAPE
from pptx.oxml.ns import qn
from pptx.util import Cm

from tests.support.documents import parse
from tests.support.office import opendocument

# On a slide of 25.4 by 19.05 cm: left, top, width, height.
BESIDE = [(26, 2, 5, 2), (-6, 2, 5, 2), (2, -3, 5, 2), (2, 20, 5, 2), (25.4, 2, 5, 2)]
ON = [(24, 2, 5, 2), (-4, 2, 5, 2), (0, 0, 0, 0), (-1, -1, 30, 30)]
STYLES = """<styles xmlns:s="urn:s"><page-layout s:name="wide"><p s:page-width="10in" s:page-height="190.5mm"/></page-layout>
<master-page s:name="main" s:page-layout-name="wide"/><layer s:name="drafts" s:display="none"/>
<styles><style s:name="filled"><graphic-properties s:fill="solid"/></style><style s:name="plain" s:parent-style-name="filled"/>
<style s:name="faint" s:parent-style-name="filled"><graphic-properties s:opacity="50%"/></style></styles></styles>"""
BEHIND, COVER = (3, 9, 5, 2), (2, 8, 12, 4)


@pytest.fixture
def slide():
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    return slide


def read(slide):
    slide.part.package.save(file := BytesIO())
    return parse("a.pptx", file.getvalue())


def add(shapes, place, text="Aside"):
    shape = shapes.add_textbox(*map(Cm, place))
    shape.text = text
    return shape


def frame(place, more="", text="Aside"):
    names = ("x", "y", "width", "height")
    placed = " ".join(f'svg:{name}="{length}cm"' for name, length in zip(names, place, strict=True))
    return f"<draw:frame {placed} {more}><draw:text-box><text:p>{text}</text:p></draw:text-box></draw:frame>"


def odp(shapes, parts=None):
    svg = 'xmlns:svg="urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"'
    page = f'<draw:page {svg} draw:master-page-name="main">{frame((1, 1, 9, 2), text="Plan")}{shapes}</draw:page>'
    return parse("a.odp", opendocument("presentation", page, {"styles.xml": STYLES} | (parts or {}))).content


@pytest.mark.parametrize("place", BESIDE + ON)
def test_a_shape_is_read_if_any_of_it_is_on_the_slide(slide, place):
    add(slide.shapes, place)
    assert ("Aside" in read(slide).content) == (place in ON)
    assert ("Aside" in odp(f"<draw:g>{frame(place)}</draw:g>")) == (place in ON)


def test_a_table_a_title_and_a_link_beside_the_slide_are_left_out(slide):
    slide.shapes.add_table(1, 2, *map(Cm, BESIDE[0])).table.cell(0, 0).text = "Aside"
    title = slide.shapes.title
    title.left, title.top, title.width, title.height = map(Cm, BESIDE[2])
    for place, name in ((BESIDE[1], "draft"), (ON[0], "fares")):
        add(slide.shapes, place, name).text_frame.paragraphs[0].runs[0].hyperlink.address = f"{name}.md"
    document = read(slide)
    assert (document.content, document.title, document.links) == ("fares", None, ["fares.md"])


def test_a_shape_is_where_its_group_puts_it(slide):
    group = slide.shapes.add_group_shape()
    add(group.shapes, (40, 2, 4, 2), "Moved in")
    add(group.shapes, (56, 2, 4, 2), "Stretched out")
    group.left, group.width = Cm(1), Cm(40)
    assert read(slide).content == "# Plan\n\nMoved in"


def test_a_shape_that_is_turned_onto_the_slide_is_read(slide):
    add(slide.shapes, (2, 20, 12, 1)).rotation = 90
    assert "Aside" in read(slide).content
    assert "Aside" in odp(frame((0, 0, 12, 1), 'draw:transform="rotate (1.57) translate (2cm 25cm)"'))
    assert odp(frame((0, 0, 12, 1), 'draw:transform="rotate (-1.57) translate (2cm 25cm)"')) == "Plan"


def test_a_shape_that_an_animation_moves_is_read(slide):
    target = f'<spTgt spid="{add(slide.shapes, BESIDE[0]).shape_id}"/>'
    slide.element.append(etree.fromstring(f"<timing><animMotion>{target}</animMotion></timing>"))
    assert "Aside" in read(slide).content


@pytest.mark.parametrize("how", ['draw:display="none"', 'draw:layer="drafts"'])
def test_a_hidden_shape_is_left_out(slide, how):
    add(slide.shapes, ON[0]).element.find("*/{*}cNvPr").set("hidden", "1")
    assert (read(slide).content, odp(frame(ON[0], how))) == ("# Plan", "Plan")


def cover(slide, place=COVER, outline=MSO_SHAPE.RECTANGLE):
    return slide.shapes.add_shape(outline, *map(Cm, place))


def see_through(slide):
    (fill := cover(slide).fill).solid()
    fill.fore_color.theme_color = 5
    etree.SubElement(slide.element.find(".//{*}solidFill/*"), qn("a:alpha"), val="50000")


def animated(slide):
    slide.element.append(etree.fromstring(f'<timing><spTgt spid="{cover(slide).shape_id}"/></timing>'))


def png(alpha):
    Image.new("RGBA", (4, 4), (9, 9, 9, alpha)).save(file := BytesIO(), "png")
    return file


COVERS = {
    "a rectangle": cover,
    "one of the same size": lambda slide: cover(slide, BEHIND),
    "one in a group": lambda slide: slide.shapes.add_group_shape([cover(slide)]),
    "a picture": lambda slide: slide.shapes.add_picture(png(255), *map(Cm, COVER)),
}
NO_COVERS = {
    "a part": lambda slide: cover(slide, (4, 8, 12, 4)),
    "one turned away": lambda slide: setattr(cover(slide), "rotation", 90),
    "a ring": lambda slide: cover(slide, outline=MSO_SHAPE.DONUT),
    "no fill": lambda slide: cover(slide).fill.background(),
    "a text box": lambda slide: add(slide.shapes, COVER, "Other"),
    "a hidden one": lambda slide: cover(slide).element.find("*/{*}cNvPr").set("hidden", "1"),
    "a see-through one": see_through,
    "an animated one": animated,
    "a see-through picture": lambda slide: slide.shapes.add_picture(png(99), *map(Cm, COVER)),
}


@pytest.mark.parametrize("case", COVERS | NO_COVERS)
def test_a_shape_is_left_out_if_it_is_wholly_behind_an_opaque_one(slide, case):
    add(slide.shapes, BEHIND)
    (COVERS | NO_COVERS)[case](slide)
    add(slide.shapes, BEHIND, "In front")
    content = read(slide).content
    assert ("Aside" in content, "In front" in content) == (case in NO_COVERS, True)


def test_a_placeholder_is_covered_where_its_layout_puts_it(slide):
    cover(slide, (0, 0, 25.4, 8)).text = "Fares"
    assert read(slide).content == "Fares"


@pytest.mark.parametrize(("style", "alpha", "is_read"), [("plain", 255, False), ("faint", 99, True)])
def test_a_shape_behind_an_opaque_one_is_left_out_of_an_odp(style, alpha, is_read):
    filled = frame(COVER, f'draw:style-name="{style}"', "Cover")
    assert ("Aside" in odp(frame(BEHIND) + filled)) == is_read
    assert "Aside" in odp(filled + frame(BEHIND))
    picture = frame(COVER).partition(">")[0] + '><draw:image xlink:href="a.png"/></draw:frame>'
    assert ("Aside" in odp(frame(BEHIND) + picture, {"a.png": png(alpha).getvalue()})) == is_read
