"""A typed function for each named query. Each module here has a file of the same name in `sql/queries/`.

The function has no body: its name finds the query, its keyword arguments are the query's parameters, and its
return type says what to make of the rows.

    @query
    def open_chunks(db: Database, *, ids: list[str]) -> list[OpenChunk]: ...

| return type | gives |
|---|---|
| `None` | nothing |
| `Row`, `Row | None` | the first row |
| `list[Row]` | every row |
| `Rows[Row]` | a stream that is kept on the server; close it if it is not read to the end |

`Row` is a named tuple or a pydantic model with the query's columns, or a plain type for its first column.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import cache, partial, wraps
from types import NoneType, UnionType
from typing import Any, Concatenate, ParamSpec, TypeVar, cast, get_args, get_origin, get_type_hints

from psycopg.rows import RowFactory, RowMaker, class_row, scalar_row
from pydantic import BaseModel

from rag_assets.store.database import Database
from rag_assets.store.named_sql import named_query

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Row = TypeVar("Row")
CopiedRow = TypeVar("CopiedRow", bound=Sequence[object])
Rows = Generator[Row, None, None]


def query(
    signature: Callable[Concatenate[Database, Parameters], Result],
) -> Callable[Concatenate[Database, Parameters], Result]:
    """The result is that of the query's last statement. `%(tenant)s` is always the tenant of `db`."""

    @wraps(signature)
    def run(db: Database, /, *_: Parameters.args, **parameters: Parameters.kwargs) -> Result:
        sql = named_query(signature.__module__, signature.__name__)
        container, make_row = _shape(signature)
        if container is Generator:
            return cast(Result, db.stream_rows(sql, parameters, make_row))
        cursor = db.execute(sql, parameters, make_row)
        if container is NoneType:
            return cast(Result, None)
        return cast(Result, cursor.fetchall() if container is list else cursor.fetchone())

    return run


def copy(
    signature: Callable[[Database, Iterable[CopiedRow]], None],
) -> Callable[[Database, Iterable[CopiedRow]], None]:
    """For a binary COPY, whose `-- types:` line names the type of each of a row's values."""

    @wraps(signature)
    def run(db: Database, rows: Iterable[CopiedRow]) -> None:
        db.copy_rows(named_query(signature.__module__, signature.__name__), rows)

    return run


def foreign(
    signature: Callable[Concatenate[Any, Parameters], None],
) -> Callable[Concatenate[Any, Parameters], None]:
    """For a cursor of another library's connection, which has no tenant."""

    @wraps(signature)
    def run(cursor: Any, /, *_: Parameters.args, **parameters: Parameters.kwargs) -> None:
        for statement in named_query(signature.__module__, signature.__name__).statements:
            cursor.execute(statement, parameters)

    return run


@cache
def _shape(signature: Callable[..., object]) -> tuple[object, RowFactory[object]]:
    result = get_type_hints(signature)["return"]
    container = get_origin(result)
    row = get_args(result)[0] if container in (list, Generator, UnionType) else result
    if hasattr(row, "_fields"):
        return container, partial(_named_tuple_row, row)
    is_model = isinstance(row, type) and issubclass(row, BaseModel)
    return NoneType if result is NoneType else container, class_row(row) if is_model else scalar_row


def _named_tuple_row(row: Any, cursor: Any) -> RowMaker[object]:
    """Columns that come in the order of its fields need no matching by name, which is slow for many rows."""
    in_order = tuple(column.name for column in cursor.description or ()) == row._fields
    return partial(tuple.__new__, row) if in_order else class_row(row)(cursor)
