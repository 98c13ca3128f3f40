"""Shapes that a slide show does not show."""

from io import BytesIO

import pptx
import pytest
from lxml import etree
from pptx.util import Cm

from tests.support.documents import parse
from tests.support.office import opendocument

# On a slide of 25.4 by 19.05 cm: left, top, width, height.
BESIDE = [(26, 2, 5, 2), (-6, 2, 5, 2), (2, -3, 5, 2), (2, 20, 5, 2), (25.4, 2, 5, 2)]
ON = [(24, 2, 5, 2), (-4, 2, 5, 2), (0, 0, 0, 0), (-1, -1, 30, 30)]
STYLES = """<styles xmlns:s="urn:s"><page-layout s:name="wide"><p s:page-width="10in" s:page-height="190.5mm"/></page-layout>
<master-page s:name="main" s:page-layout-name="wide"/><layer s:name="drafts" s:display="none"/></styles>"""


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


def odp(shapes):
    svg = 'xmlns:svg="urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"'
    page = f'<draw:page {svg} draw:master-page-name="main">{frame((1, 1, 9, 2), text="Plan")}{shapes}</draw:page>'
    return parse("a.odp", opendocument("presentation", page, {"styles.xml": STYLES})).content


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
