"""What Excel's number formats add to a value: leading zeros, a percent sign, a currency or a unit."""

import math
import re
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from openpyxl.styles.numbers import is_datetime

from rag_assets.formats.tables.sheets import Cell, Value

TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|[#0?][#0?,]*(?:\.[#0?]*,*)?|\.[#0?]+|.', re.IGNORECASE
)
# [$€-407] is a currency and its locale. Other brackets hold colours and conditions.
CURRENCY = re.compile(r"\[\$([^\]-]*)")
ZERO_PADDED = re.compile("00+")
WIDE_ENOUGH = Context(prec=700, rounding=ROUND_HALF_UP)


class Section(NamedTuple):
    before: str
    digits: str
    after: str
    percents: int


def formatted(value: Value, number_format: str, mark: str) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if ZERO_PADDED.fullmatch(number_format) and value % 1 == 0:
            return Cell(str(int(value)).zfill(len(number_format)))
        return Cell(value, displayed(value, number_format, mark))
    if (
        isinstance(value, datetime)
        and value.time() == time()
        and is_datetime(number_format.lower()) == "date"
    ):
        return Cell(value.date())
    return Cell(value)


def displayed(number: float, number_format: str, mark: str) -> str | None:
    """None where the format says nothing that the number does not."""
    sections = _sections(number_format)
    own_sign = number < 0 and len(sections) > 1
    if not (sections and math.isfinite(number)) or not (section := sections[own_sign]):
        return None
    amount = Decimal(repr(abs(number))).scaleb(2 * section.percents)
    digits = _digits(amount, section.digits)
    if mark == ",":
        digits = digits.translate(str.maketrans(".,", ",."))
    # A format may mark a loss by colour alone, which text cannot show.
    has_sign = own_sign and re.search("[-−(]", section.before + section.after)
    sign = "-" if number < 0 and not has_sign else ""
    return " ".join(f"{sign}{section.before.lstrip()}{digits}{section.after}".split())


def _digits(amount: Decimal, pattern: str) -> str:
    if pattern.lower() == "general":
        return format(amount.normalize(), "f")
    # Each comma after the digits divides by a thousand.
    amount = amount.scaleb(-3 * (len(pattern) - len(pattern.rstrip(","))))
    whole, _, fraction = pattern.rstrip(",").partition(".")
    rounded = amount.quantize(Decimal(1).scaleb(-len(fraction)), context=WIDE_ENOUGH)
    units, _, decimals = format(rounded, ",f" if "," in whole else "f").partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    return f"{units}.{decimals}" if decimals else units


@lru_cache(maxsize=1024)
def _sections(number_format: str) -> list[Section | None]:
    """For positive numbers and, if they differ, negative ones. A format with conditions is left alone."""
    if re.search(r"\[[<>=]", number_format) or len(number_format) > 255:
        return []
    sections: list[list[str]] = [[]]
    for token in TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [_section(tokens) for tokens in sections[:2]]


def _section(tokens: list[str]) -> Section | None:
    numbers = [n for n, token in enumerate(tokens) if re.fullmatch(r"(?i:general)|\.?[#0?][#0?,.]*", token)]
    if len(numbers) != 1:  # text, a fraction, an exponent or a telephone number
        return None
    before, after = (
        "".join(map(_literal, part)) for part in (tokens[: numbers[0]], tokens[numbers[0] + 1 :])
    )
    if not (before + after).strip(" ()+-−"):
        return None
    return Section(before, tokens[numbers[0]], after, tokens.count("%"))


def _literal(token: str) -> str:
    if token.startswith("["):
        return currency[1] if (currency := CURRENCY.match(token)) else ""
    if len(token) == 1:
        return token
    # _ and * only pad.
    return "" if token[0] in "_*" else token[1:-1] if token[0] == '"' else token[1:]
