"""Loads the models of the sentence-transformers library, which is an extra."""

from contextlib import suppress
from typing import Any, Literal, Protocol

from rag_assets.errors import RagAssetsError
from rag_assets.extras import needs_extra


class ModelSettings(Protocol):
    @property
    def revision(self) -> str | None: ...
    @property
    def device(self) -> str | None: ...
    @property
    def trust_remote_code(self) -> bool: ...


def load_model(
    kind: Literal["SentenceTransformer", "CrossEncoder"],
    location: str,
    settings: ModelSettings,
    error_type: type[RagAssetsError],
) -> Any:
    """With no `device`, the library chooses a GPU if there is one."""
    with needs_extra("sentence-transformers", error_type):
        import sentence_transformers
        from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()

    def load(*, local_files_only: bool) -> Any:
        return getattr(sentence_transformers, kind)(
            location,
            revision=settings.revision,
            device=settings.device,
            trust_remote_code=settings.trust_remote_code,
            local_files_only=local_files_only,
        )

    # A model that is in the cache needs no network, and does not change when its authors update it.
    with suppress(Exception):
        return load(local_files_only=True)
    try:
        return load(local_files_only=False)
    # The errors of the hub, transformers and torch have no common base.
    except Exception as error:
        raise error_type(
            f"Cannot load the model {location!r}: {first_line(error)}. "
            "Check the network, and that `model` is a name on Hugging Face or a model's folder."
        ) from None


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
