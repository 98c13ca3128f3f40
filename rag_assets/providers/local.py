"""A sentence-transformers model in ONNX form, run on this machine's processors."""

import json
import os
from array import array
from collections.abc import Callable, Generator, Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from threading import Event, Lock
from typing import Any, TypeVar

from rag_assets.config.embedding import LOCAL_MODEL
from rag_assets.errors import EmbeddingUnavailable
from rag_assets.providers.base import Batch, Embedder, K, Vector
from rag_assets.providers.concurrency import Stopped, concurrently
from rag_assets.providers.model_files import model_file
from rag_assets.providers.tokenizer import Tokenize, read_tokenizer

Loaded = TypeVar("Loaded")

# About half a second of one core's work, which is all that a kill can lose.
TEXTS_PER_BATCH = 16
MAX_THREADS = 16
# MiniLM accepts 512 tokens, but its authors use it with 256.
KNOWN_WINDOWS = {LOCAL_MODEL: 256}
USUAL_WINDOW = 512
MAX_QUERY_CHARACTERS = 100_000

_loading = Lock()


class LocalEmbedder(Embedder):
    """Runs one text at a time on each core.

    On a CPU that is no slower than padded batches, and a vector cannot depend on the texts around it.
    """

    @property
    def window(self) -> int:
        return _window(self.settings.model)

    def count_tokens(self, text: str) -> int:
        return len(self._token_ids(text))

    def embed_query(self, text: str) -> Vector:
        readable = text[:MAX_QUERY_CHARACTERS].encode(errors="ignore").decode()
        return self._embed(_tokenizer(self.settings.model, self.window)(readable))

    def embed_all(self, texts: Iterable[tuple[K, str]]) -> Generator[Batch[K], None, None]:
        remaining = iter(texts)
        batches = iter(lambda: list(islice(remaining, TEXTS_PER_BATCH)), [])
        # A daemon that is still inside onnxruntime when Python exits could abort the process.
        return concurrently(self._embed_batch, batches, min(_cores(), MAX_THREADS), daemon=False)

    def close(self) -> None:
        """The model stays loaded, for the process's other embedders."""

    def _embed_batch(self, texts: list[tuple[K, str]], stop: Event) -> Batch[K]:
        batch: Batch[K] = Batch()
        for key, text in texts:
            if stop.is_set():
                raise Stopped
            if len(ids := self._token_ids(text)) <= self.window:
                batch.add(key, text, self._embed(ids))
            else:
                reason = f"A text has {len(ids)} tokens, and the model reads {self.window}."
                batch.rejected.append((key, f"{reason} Lower `chunking.max_tokens`."))
        return batch

    def _token_ids(self, text: str) -> list[int]:
        return _tokenizer(self.settings.model, None)(text)

    def _embed(self, ids: list[int]) -> Vector:
        import numpy as np

        model, dimensions = self.settings.model, self.settings.dimensions
        with _loading:
            session = _session(model)
        tokens = np.array([ids], dtype=np.int64)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": tokens * 0}
        try:
            (states,) = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0]
        except Exception as error:
            raise EmbeddingUnavailable(
                f"The model {model!r} does not run: {error}. "
                "Choose a sentence-transformers model in ONNX form."
            ) from error
        # Some exports have the pooling built in.
        pooled = states.mean(axis=0) if states.ndim == 2 else states
        if len(pooled) != dimensions:
            raise EmbeddingUnavailable(
                f"The model {model!r} gives vectors of {len(pooled)} dimensions, not {dimensions}. "
                f"Set `embedding.dimensions: {len(pooled)}`."
            )
        if not 0 < (length := np.linalg.norm(pooled)) < np.inf:
            raise EmbeddingUnavailable(f"The model {model!r} gives NaN or empty vectors. Choose another.")
        return array("f", (pooled / length).astype(np.float32).tobytes())


@cache
def _window(model: str) -> int:
    def stated(path: Path) -> int:
        return int(json.loads(path.read_bytes()).get("model_max_length", 0))

    tokens = KNOWN_WINDOWS.get(model) or _load(model, "tokenizer_config.json", stated)
    # A tokenizer that knows no limit states an astronomical one.
    return tokens if 0 < tokens < 1_000_000 else USUAL_WINDOW


@cache
def _tokenizer(model: str, cut_at: int | None) -> Tokenize:
    return _load(model, "tokenizer.json", lambda path: read_tokenizer(path, cut_at))


@cache
def _session(model: str) -> Any:
    # Unless told otherwise, onnxruntime reports its use to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return _load(
        model,
        "onnx/model.onnx",
        lambda path: onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]),
    )


def _load(model: str, name: str, read: Callable[[Path], Loaded]) -> Loaded:
    path = model_file(model, name)
    try:
        return read(path)
    # The errors of tokenizers and onnxruntime have no narrower base.
    except Exception as error:
        raise EmbeddingUnavailable(f"Cannot load {path}: {error}. Download the model again.") from error


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
