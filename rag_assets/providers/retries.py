"""How long a request to a service is tried again."""

import logging
import random
from collections.abc import Callable
from threading import Event
from typing import NamedTuple, TypeVar

from rag_assets.errors import EmbeddingUnavailable
from rag_assets.providers.concurrency import Stopped

Result = TypeVar("Result")

log = logging.getLogger(__name__)

LONGEST_PAUSE = 30
NOTICEABLE_PAUSE = 5


class Transient(EmbeddingUnavailable):
    """The same request may succeed later. `retry_after` is the wait that the service asked for."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Transient):
    pass


class ServerError(Transient):
    """The service says that the fault is its own. Some servers answer so to a text that they cannot embed."""

    def __init__(self, message: str, status: int, retry_after: float | None) -> None:
        super().__init__(message, retry_after)
        self.status = status


class RetryPolicy(NamedTuple):
    tries: int
    first_pause: float
    total_pause: float
    # Tries that meet a rate limit are counted apart from the others.
    rate_limited_tries: float
    retries_server_errors: bool = True


def with_retries(attempt: Callable[[], Result], policy: RetryPolicy, stop: Event) -> Result:
    failures = limited = 0
    paused = 0.0
    while not stop.is_set():
        try:
            return attempt()
        except Transient as error:
            if isinstance(error, ServerError) and not policy.retries_server_errors:
                raise
            pause = _pause(error, policy.first_pause * 2 ** min(failures + limited, 16))
            paused += pause
            if isinstance(error, RateLimited):
                limited += 1
            else:
                failures += 1
            if (
                failures >= policy.tries
                or limited >= policy.rate_limited_tries
                or paused > policy.total_pause
            ):
                raise
            if pause > NOTICEABLE_PAUSE:
                log.warning("The embedding service is busy; trying again in %.0f s.", pause)
            stop.wait(pause)
    raise Stopped


def _pause(error: Transient, backoff: float) -> float:
    """The wait that was asked for, but growing if it keeps proving too short."""
    if error.retry_after is None:
        return min(backoff, LONGEST_PAUSE) * random.uniform(0.75, 1)
    return max(error.retry_after, min(backoff / 32, LONGEST_PAUSE))
