"""Puts each value of a form with its label."""

from rag_assets.formats.documents.pdf.annotations import TICKED, UNTICKED, Field
from rag_assets.formats.documents.pdf.page import Fragment, joined, lines_of, usual_height

# With fewer fields to each piece of text, a page is a text with something to sign, and not a form.
MIN_FIELD_SHARE = 0.2


def filled_in(fragments: list[Fragment], fields: list[Field]) -> list[Fragment]:
    """A value with no label of its own, as in a grid of fields, stays where it is on the page."""
    height = usual_height(fragments) or 10
    values = [_placed(field, height, len(fragments) + index) for index, field in enumerate(fields)]
    free = set(values)
    printed = list(fragments)
    lines = lines_of(fragments + values)
    for line in lines:
        for index, value in enumerate(line):
            if value not in free or not value.text:
                continue
            if value.text in (TICKED, UNTICKED):
                label = _label_of_box(line, index, free)
            else:
                label = _label_beside(line, index, free, printed) or _label_above(value, printed, values)
            if label in printed:
                printed[printed.index(label)] = _labelled(label, value)
            else:
                printed.append(value)
    if len(fields) < MIN_FIELD_SHARE * len(fragments):
        return printed
    # A form's parts are drawn in the order in which its designer added them.
    placed = [fragment for line in lines_of(printed) for fragment in line]
    return [fragment._replace(order=order) for order, fragment in enumerate(placed)]


def _placed(field: Field, height: float, order: int) -> Fragment:
    left, top, right, bottom = field.box
    # A field of several lines starts level with its label.
    middle = min((top + bottom) / 2, top + height)
    right = min(right, left + len(field.value) * height / 2) if field.value else right
    return Fragment(field.value, left, middle - height / 2, right, middle + height / 2, order)


def _label_of_box(line: list[Fragment], index: int, fields: set[Fragment]) -> Fragment | None:
    box = line[index]
    beside = [(max(f.left - box.right, box.left - f.right), f) for f in line[max(0, index - 1) : index + 2]]
    near = [(gap / 2 if f.left > box.left else gap, f) for gap, f in beside if f not in fields]
    gap, label = min(near, default=(0, None))
    return label if gap < 2 * box.height else None


def _label_beside(
    line: list[Fragment], index: int, fields: set[Fragment], printed: list[Fragment]
) -> Fragment | None:
    in_a_grid = index + 1 < len(line) and line[index + 1] in fields
    label = line[index - 1]
    return label if index and label in printed and (label.text.endswith(":") or not in_a_grid) else None


def _label_above(value: Fragment, printed: list[Fragment], values: list[Fragment]) -> Fragment | None:
    reach = 2 * value.height
    column = [f for f in printed + values if abs(f.left - value.left) < value.height]
    above = max((f for f in column if 0 < value.middle - f.middle < reach), key=_middle, default=None)
    below = min((f for f in column if 0 < f.middle - value.middle < reach), key=_middle, default=None)
    return None if above in values or below in values else above


def _middle(fragment: Fragment) -> float:
    return fragment.middle


def _labelled(label: Fragment, value: Fragment) -> Fragment:
    if not label.is_level_with(value):
        return label._replace(text=f"{label.text.rstrip(':')}: {value.text}")
    both = joined(sorted([label, value], key=lambda fragment: fragment.left))
    return both._replace(top=label.top, bottom=label.bottom)
