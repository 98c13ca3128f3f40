"""Parquet with typed columns, written a batch at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rag_assets.exports import Records
from rag_assets.exports.layout import Layout, as_cell

BATCH_CELLS = 400_000
BATCH_CHARACTERS = 16_000_000
SCALARS = {"string": pa.string(), "long": pa.int64(), "double": pa.float64(), "boolean": pa.bool_()}
ARROW_TYPES = (
    SCALARS
    | {f"{name}[]": pa.list_(scalar) for name, scalar in SCALARS.items()}
    | {"time": pa.timestamp("us", "UTC"), "float[]": pa.list_(pa.float32())}
)


def write(records: Records, kind: str, path: Path) -> int:
    layout, count = Layout(records(), kind), 0
    schema = pa.schema({name: ARROW_TYPES[column_type] for name, column_type in layout.types.items()})
    with pq.ParquetWriter(path, schema) as writer:
        for rows in _batches(map(layout.row, records())):
            columns = list(map(_array, zip(*rows, strict=True), schema.types))
            writer.write_batch(pa.record_batch(columns, schema=schema))
            count += len(rows)
    return count


def _batches(rows: Iterable[list[object]]) -> Iterator[list[list[object]]]:
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        # An item of a list, such as a vector's number, takes the memory of some 32 characters.
        characters += sum(
            [len(v) * (32 if isinstance(v, list) else 1) for v in row if isinstance(v, str | list)]
        )
        if len(batch) * len(row) >= BATCH_CELLS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _array(values: Iterable[object], arrow_type: pa.DataType) -> pa.Array:
    if arrow_type == pa.string():
        values = [None if value is None else as_cell(value) for value in values]
    return pa.array(values, arrow_type)
