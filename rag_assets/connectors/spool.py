"""Keeps what a scan fetched for the stage that reads it, so that a query or a function runs once."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from hashlib import sha256
from itertools import islice
from typing import Generic, TypeVar

from pydantic_core import to_json

Value = TypeVar("Value")
BATCH = 2000


class Spool(Generic[Value]):
    """A file with no name, so nothing of it outlasts the process. It closes with `resources`."""

    def __init__(self, resources: ExitStack) -> None:
        self._file = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._batches: list[int] = []

    def add(self, values: list[Value]) -> int:
        """Returns the number by which `batch` finds them."""
        self._batches.append(self._file.seek(0, 2))
        pickle.dump(values, self._file)
        return len(self._batches) - 1

    def extend(self, values: Iterable[Value]) -> None:
        remaining = iter(values)
        while batch := list(islice(remaining, BATCH)):
            self.add(batch)

    def batch(self, number: int) -> list[Value]:
        self._file.seek(self._batches[number])
        values: list[Value] = pickle.load(self._file)
        return values

    def __iter__(self) -> Iterator[Value]:
        for number in range(len(self._batches)):
            yield from self.batch(number)


def row_hash(row: object) -> int:
    """Rows are summed up by adding these, which gives one checksum for any order of them."""
    return int.from_bytes(sha256(to_json(row)).digest())
