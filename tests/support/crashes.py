"""Stops a sync at a chosen point, as a kill would: between two statements, or halfway through a COPY."""

from contextlib import contextmanager, suppress

import pytest

from rag_assets.store.database import Database


class Crash(BaseException):
    pass


class Countdown:
    def __init__(self, steps):
        self.left = steps
        self.fired_in = None

    def step(self, kind):
        self.left -= 1
        if self.left == 0:
            self.fired_in = kind
            raise Crash


@contextmanager
def crashing(steps, only=("statement", "copy")):
    """Each statement and each copied row is a step. The countdown says whether, and where, the crash came."""
    countdown, execute, copy_rows = Countdown(steps), Database.execute, Database.copy_rows

    def counted_execute(*arguments):
        if "statement" in only:
            countdown.step("statement")
        return execute(*arguments)

    def counted_rows(rows):
        for row in rows:
            yield row
            if "copy" in only:
                countdown.step("copy")

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        patch.setattr(Database, "execute", counted_execute)
        patch.setattr(Database, "copy_rows", lambda db, sql, rows: copy_rows(db, sql, counted_rows(rows)))
        yield countdown
