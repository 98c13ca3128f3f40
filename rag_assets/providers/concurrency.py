"""Keeps a few batches in flight while the caller stores the last one."""

from collections.abc import Callable, Generator, Iterator
from itertools import islice
from queue import SimpleQueue
from threading import Event, Thread
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Stopped(Exception):
    """Raised by work that gives up because its result is no longer wanted."""


def concurrently(
    work: Callable[[Job, Event], Result], jobs: Iterator[Job], limit: int, *, daemon: bool
) -> Generator[Result, None, None]:
    """Yield results as they finish. A failure is raised after the results that were still on their way.

    `work` is given an event that is set when it should stop. An executor would not do: it has no daemon
    threads, so a request that hangs would keep the process from exiting.
    """
    stop = Event()
    finished: SimpleQueue[Result | BaseException] = SimpleQueue()
    failure = None

    def run(job: Job) -> None:
        try:
            finished.put(work(job, stop))
        except BaseException as error:
            finished.put(error)
            stop.set()

    def start(most: int) -> int:
        started = 0
        for job in islice(jobs, 0 if stop.is_set() else most):
            Thread(target=run, args=[job], name="embedder", daemon=daemon).start()
            started += 1
        return started

    try:
        running = start(limit)
        while running:
            outcome = finished.get()
            running -= 1
            if isinstance(outcome, BaseException):
                failure = failure or outcome
                stop.set()
            else:
                running += start(1)
                yield outcome
    finally:
        stop.set()
    if failure:
        raise failure
