"""Finds a local model's files, in a folder or on the Hugging Face hub."""

import os
from pathlib import Path

from rag_assets.errors import EmbeddingUnavailable


def located(model: str, folder: Path | None) -> str:
    """A path that starts with `./` or `../` starts at `folder`. A name on the hub stays as it is."""
    if folder and model.startswith(("./", "../")):
        return os.path.normpath(folder / model)
    return str(Path(model).expanduser()) if model.startswith("~") else model


def model_file(model: str, name: str) -> Path:
    folder = Path(model).expanduser()
    if not (folder.is_dir() or model.startswith(("/", ".", "~"))):
        return _from_hub(model, name)
    for path in (folder / name, folder / Path(name).name):
        if path.is_file():
            return path
    raise EmbeddingUnavailable(
        f"There is no {folder / name}. Set `embedding.model` to a hub name, or to a folder "
        "that holds model.onnx, tokenizer.json and tokenizer_config.json."
    )


def _from_hub(model: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
    # The hub's client lets through the errors of its transports, which have no common base.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise EmbeddingUnavailable(
            f"Cannot fetch {name} of the model {model!r} from Hugging Face: {cause}. Check the network, "
            "and that `embedding.model` names a model with an ONNX export or a folder that holds one."
        ) from None
