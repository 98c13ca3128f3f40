"""What every target offers. It is told the present state of each record that changed, so a repeat does no harm.

Others may write to the same store, even under the same tenant id. So whatever is written there is marked with the
database's id, and nothing without that mark is changed or deleted.
"""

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
    database_id: UUID
    dimensions: int

    @property
    def marks(self) -> dict[str, str]:
        return {"tenant_id": str(self.tenant_id), "rag_database": str(self.database_id)}


class Unmarked(NamedTuple):
    """Something under the tenant's id that release 2 may have written. `key` finds it in the target."""

    logical_id: str
    key: str
    chunk_id: UUID | None = None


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
        """No other tenant opens it, clears it or makes room in it at the same time."""

    @abstractmethod
    def clear(self) -> None:
        """Removes all that this database wrote for the tenant."""

    def make_room(self) -> None:  # noqa: B027
        """Creates what `write` needs. It comes after any `clear`, which must work even where this fails."""

    @abstractmethod
    def write(self, batch: TargetBatch, earlier: Sequence[Sent]) -> None:
        """`earlier` is what the target may already hold under the batch's ids."""

    def held(self) -> Iterable[Fingerprint]:
        """What the target holds for the tenant."""
        return ()

    def expected(self, batch: TargetBatch) -> Iterable[Fingerprint]:
        """What `held` gives for a batch once it is written."""
        return ()

    def unmarked(self) -> Iterable[Unmarked]:
        return ()

    def mark(self, own: Sequence[Unmarked]) -> None:  # noqa: B027
        """Takes over what this database turns out to have written."""

    def is_shared(self) -> bool:
        """Whether anyone else has written under the tenant's id."""
        return False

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

    def message_of(self, error: Exception) -> str:
        return str(error)

    def _cause(self, error: Exception) -> str:
        message = self.message_of(error).strip().partition("\n")[0].rstrip(".")
        given = self.settings.model_dump()
        url = urlsplit(given.get("url") or "")
        for secret in filter(None, [given.get("password"), given.get("api_key"), url.password, url.query]):
            message = message.replace(secret, "***")
        return f"{type(error).__name__}: {message[:300]}"
