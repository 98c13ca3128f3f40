"""Finds a model's files, in a folder or on the Hugging Face hub."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rag_assets.errors import EmbeddingUnavailable

Loaded = TypeVar("Loaded")

# The names that models give to their prompts, in order of preference.
QUERY_PROMPTS = ("query",)
DOCUMENT_PROMPTS = ("document", "passage", "corpus")


@dataclass(frozen=True)
class ModelFiles:
    location: str
    revision: str | None = None

    def find(self, name: str) -> Path | None:
        """None if the model has no such file. If that cannot be told, it raises."""
        folder = Path(self.location).expanduser()
        if not (folder.is_dir() or self.location.startswith(("/", ".", "~"))):
            return self._from_hub(name)
        return next(filter(Path.is_file, [folder / name, folder / name.removeprefix("onnx/")]), None)

    def path(self, name: str) -> Path:
        if found := self.find(name):
            return found
        raise EmbeddingUnavailable(
            f"There is no {self.location}/{name}. Set `embedding.model` to a hub name, or to a folder, "
            "that holds an ONNX file, tokenizer.json and tokenizer_config.json."
        )

    def load(self, name: str, read: Callable[[Path], Loaded]) -> Loaded:
        path = self.path(name)
        try:
            return read(path)
        # The errors of tokenizers and onnxruntime have no narrower base.
        except Exception as error:
            raise EmbeddingUnavailable(f"Cannot load {path}: {error}. Download the model again.") from error

    def json(self, name: str) -> Any:
        """An empty mapping if the model has no such file."""
        return self.load(name, lambda path: json.loads(path.read_bytes())) if self.find(name) else {}

    def _from_hub(self, name: str) -> Path | None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        try:
            # The commit that is already in the cache, so that a later download cannot change the model.
            anchor = try_to_load_from_cache(self.location, "tokenizer.json", revision=self.revision)
            commit = Path(anchor).parent.name if isinstance(anchor, str) else self.revision
            if (cached := try_to_load_from_cache(self.location, name, revision=commit)) is not None:
                return Path(cached) if isinstance(cached, str) else None
            return Path(hf_hub_download(self.location, name, revision=commit))
        except RemoteEntryNotFoundError:
            return None
        # The hub's client lets through the errors of its transports, which have no common base.
        except Exception as error:
            raise EmbeddingUnavailable(
                f"Cannot fetch {name} of the model {self.location!r} from Hugging Face: {first_line(error)}. "
                "Check the network, and that `embedding.model` names a model there or a folder."
            ) from None


def pooling_modes(config: dict[str, Any]) -> list[str]:
    """From the config.json of a sentence-transformers pooling module, in its old or its new form."""
    old = [
        key.removeprefix("pooling_mode_") for key in config if key.startswith("pooling_mode_") and config[key]
    ]
    modes = config.get("pooling_mode", old)
    names = {"cls_token": "cls", "mean_tokens": "mean"}
    return [names.get(mode, mode) for mode in ([modes] if isinstance(modes, str) else modes)]


def own_prompt(prompts: Mapping[str, str], names: tuple[str, ...], default_name: str | None) -> str:
    return next(filter(None, (prompts.get(name or "") for name in (*names, default_name))), "")


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
