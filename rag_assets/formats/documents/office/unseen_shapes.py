"""Finds the shapes that a slide show never shows: hidden ones, and those that lie wholly beside the slide.

A point is the complex number `x + y * 1j`, so that a product turns it.
"""

import cmath
import math
import re
from collections.abc import Iterable, Iterator

from rag_assets.formats.documents.archive import Element, attribute, name_of

_TRUE = ("1", "true")
_PPTX_FRAMES = {"grpSp": "{*}grpSpPr/{*}xfrm", "graphicFrame": "{*}xfrm"}
_PPTX_DEGREE = 60_000
_LENGTH = re.compile(r"([-+]?[\d.]+(?:e[-+]?\d+)?)([a-z]*)")
_MILLIMETRES = {"cm": 10, "in": 25.4, "pt": 25.4 / 72, "pc": 25.4 / 6, "px": 25.4 / 96}


def remove(shapes: Iterable[Element]) -> None:
    for shape in list(shapes):
        if (parent := shape.getparent()) is not None:
            parent.remove(shape)


def unseen_in_pptx(slide: Element, presentation: Element) -> Iterator[Element]:
    size = _pair(presentation.find("{*}sldSz"))
    moving = {target.get("spid") for target in slide.iterfind(".//{*}animMotion//{*}spTgt")}
    for shape in slide.iter("{*}sp", "{*}graphicFrame", "{*}pic"):
        nested = [shape, *shape.iterancestors("{*}grpSp")]
        names = [name for element in nested for name in element.iterfind("*/{*}cNvPr")]
        if any(name.get("hidden") in _TRUE for name in names) or (
            _is_beside(_pptx_corners(nested), size) and not any(name.get("id") in moving for name in names)
        ):
            yield shape


def _pptx_corners(nested: list[Element]) -> list[complex]:
    """Of a shape inside its groups. A placeholder has none if it stands where its layout has it."""
    corners: list[complex] = []
    for element in nested:
        frame = element.find(_PPTX_FRAMES.get(name_of(element), "{*}spPr/{*}xfrm"))
        if frame is None:
            continue
        start, size, inner_start, inner_size = (
            _pair(frame.find(f"{{*}}{name}")) for name in ("off", "ext", "chOff", "chExt")
        )
        if element is nested[0]:
            corners = _corners(start, size)
        elif inner_size.real and inner_size.imag:
            scale = size.real / inner_size.real, size.imag / inner_size.imag
            corners = [start + _scaled(corner - inner_start, *scale) for corner in corners]
        centre, turn = start + size / 2, cmath.rect(1, math.radians(int(frame.get("rot", 0)) / _PPTX_DEGREE))
        flips = [-1 if frame.get(flip) in _TRUE else 1 for flip in ("flipH", "flipV")]
        corners = [centre + _scaled(corner - centre, *flips) * turn for corner in corners]
    return corners


def _pair(element: Element | None) -> complex:
    return (
        0 if element is None else complex(*(int(element.get(a) or element.get(f"c{a}", "0")) for a in "xy"))
    )


def unseen_in_odp(page: Element, styles: Element) -> Iterator[Element]:
    master = _named(styles, "master-page", attribute(page, "master-page-name"))
    layout = _named(styles, "page-layout", attribute(master, "page-layout-name"))
    size = next((_place(properties, "page-width", "page-height") for properties in layout), 0)
    layers = {attribute(layer, "name") for layer in styles.iter("{*}layer") if _is_turned_off(layer)}
    moving = {attribute(motion, "targetElement") for motion in page.iter("{*}animateMotion")}

    def unseen(group: Element) -> Iterator[Element]:
        for shape in group:
            if _is_turned_off(shape) or attribute(shape, "layer") in layers - {None}:
                yield shape
            elif attribute(shape, "id") in moving - {None}:
                continue
            elif name_of(shape) in ("g", "a"):
                yield from unseen(shape)
            elif _is_beside(_odp_corners(shape), size):
                yield shape

    return unseen(page)


def _named(styles: Element, kind: str, name: str | None) -> Element:
    """An element with nothing in it, if there is no such style."""
    found = (style for style in styles.iter(f"{{*}}{kind}") if attribute(style, "name") == name)
    return next(found, styles.makeelement(kind))


def _is_turned_off(element: Element) -> bool:
    return attribute(element, "display") in ("none", "printer")


def _odp_corners(shape: Element) -> list[complex]:
    corners = _corners(_place(shape, "x", "y"), _place(shape, "width", "height"))
    if attribute(shape, "x1"):
        corners = [_place(shape, "x1", "y1"), _place(shape, "x2", "y2")]
    for step, arguments in re.findall(r"(\w+) *\(([^()]*)\)", attribute(shape, "transform") or ""):
        amounts = _lengths(arguments)
        if step == "translate":
            corners = [corner + complex(*amounts) for corner in corners]
        elif step == "rotate":
            corners = [corner * cmath.rect(1, -amounts[0]) for corner in corners]
        elif step not in ("skewX", "skewY"):
            return []
    return corners


def _place(element: Element, *names: str) -> complex:
    return complex(*(sum(_lengths(attribute(element, name) or "")) for name in names))


def _lengths(written: str) -> list[float]:
    return [float(number) * _MILLIMETRES.get(unit, 1) for number, unit in _LENGTH.findall(written.lower())]


def _corners(start: complex, size: complex) -> list[complex]:
    return [start, start + size.real, start + size.imag * 1j, start + size]


def _scaled(point: complex, across: float, down: float) -> complex:
    return complex(point.real * across, point.imag * down)


def _is_beside(corners: list[complex], slide: complex) -> bool:
    """False if the shape's place or the slide's size is not known."""
    xs, ys = [corner.real for corner in corners], [corner.imag for corner in corners]
    return bool(corners and slide) and any(
        min(places) >= edge or (max(places) <= 0 and any(places))
        for places, edge in ((xs, slide.real), (ys, slide.imag))
    )
