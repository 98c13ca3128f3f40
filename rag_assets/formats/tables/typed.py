"""Rows from sources whose values bring their own types: Parquet, JSON Lines and queries."""

import json
from collections.abc import Iterable, Sequence

from rag_assets.config.sources import TableSource
from rag_assets.formats.tables.columns import Columns
from rag_assets.formats.tables.dates import parse_date
from rag_assets.formats.tables.numbers import parse_boolean, parse_number
from rag_assets.formats.tables.values import as_text, canonical
from rag_assets.parsed import BadRow, Json, Row


class RowMaker:
    def __init__(self, headings: Sequence[str], source: TableSource, remembered: Json) -> None:
        self._columns = Columns(headings, source, remembered)
        self._source = source

    def __call__(self, line: int, cells: Iterable[object]) -> Row | BadRow:
        columns, fault = self._columns, None
        values = list(map(canonical, cells))
        for index, kind in columns.declared.items():
            value = values[index]
            if value is None or (kind == "number" and type(value) in (int, float)):
                continue
            text = _text(value)
            converted = text if kind == "string" else self._parse(text.strip(), kind)
            if converted is None and text.strip():
                fault = fault or columns.wrong_type(index, text)
            else:
                values[index] = converted
        for index in columns.key:
            values[index] = _text(values[index]).strip()
        key = tuple([values[index] for index in columns.key])
        if not all(key):
            return BadRow(line, None, columns.blank_key(key))
        fields = dict(zip(columns.names, values, strict=True))
        return (
            BadRow(line, key, fault + self._date_advice(fault), fields) if fault else Row(line, key, fields)
        )

    def _parse(self, text: str, kind: str) -> object:
        if kind == "number":
            return parse_number(text, self._source.decimal or ".", declared=True)
        if kind == "boolean":
            return parse_boolean(text, declared=True)
        return parse_date(text, self._source.date_order)

    def _date_advice(self, fault: str) -> str:
        unsettled = "is not a date" in fault and not self._source.date_order
        return " A date like 01/02/2024 needs `date_order`." if unsettled else ""


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    return as_text(value)
