"""What every target offers. It is told the present state of each record that changed, so a repeat does no harm."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, NamedTuple
from urllib.parse import urlsplit
from uuid import UUID

from rag_assets.config.targets import TargetSettings
from rag_assets.errors import RagAssetsError, TargetUnavailable
from rag_assets.plugins import TargetBatch
from rag_assets.store.queries.targets import Sent

# A logical id, and something that differs whenever what is kept for it does.
Fingerprint = tuple[str, str]


class Owner(NamedTuple):
    """The tenant whose share of the target is written, and the size of its vectors."""

    tenant: str
    tenant_id: UUID
    dimensions: int


class Target(ABC):
    """Made for one tenant and one run. Making it touches nothing: `open` does."""

    takes_records: ClassVar[bool] = False
    takes_chunks: ClassVar[bool] = False
    can_be_read: ClassVar[bool] = True
    allows_one_client = False

    def __init__(self, settings: TargetSettings, folder: Path, owner: Owner) -> None:
        self.settings = settings
        self.folder = folder
        self.owner = owner

    @abstractmethod
    def open(self, *, for_writing: bool) -> None:
        """Connects and, for writing, creates what is missing. No other tenant opens it at the same time."""

    @abstractmethod
    def clear(self) -> None:
        """Removes all of this tenant's data."""

    @abstractmethod
    def write(self, batch: TargetBatch, earlier: Sequence[Sent]) -> None:
        """`earlier` is what the target may already hold under the batch's ids."""

    def held(self) -> Iterable[Fingerprint]:
        """What the target holds for the tenant."""
        return ()

    def expected(self, batch: TargetBatch) -> Iterable[Fingerprint]:
        """What `held` gives for a batch once it is written."""
        return ()

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Around each call. A client raises errors of its own kinds, which may quote a password."""
        try:
            yield
        except RagAssetsError as error:
            raise TargetUnavailable(f"The target {self.settings.name} failed. {error}") from None
        except Exception as error:
            raise TargetUnavailable(
                f"The target {self.settings.name} failed: {self._cause(error)}. Check that it is running and "
                "that its settings are right. The next sync carries on from where it stopped."
            ) from None

    def _cause(self, error: Exception) -> str:
        message = str(error).strip().partition("\n")[0].rstrip(".")
        given = self.settings.model_dump()
        url = urlsplit(given.get("url") or "")
        for secret in filter(None, [given.get("password"), given.get("api_key"), url.password, url.query]):
            message = message.replace(secret, "***")
        return f"{type(error).__name__}: {message[:200]}"
