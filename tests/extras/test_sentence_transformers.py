import subprocess
import sys

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling

from rag_assets import providers
from rag_assets.config.embedding import Embedding
from rag_assets.errors import EmbeddingUnavailable

E5 = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = [
    "Staff get 25 days of annual leave.",
    "Reboot the router if the light is red.",
    "Keep your receipts.",
]


def embedder(model, **settings):
    given = Embedding.model_validate({"provider": "sentence-transformers", "model": str(model)} | settings)
    return providers.open_embedder(providers.with_dimensions(given))


def vectors(embedder, texts):
    return np.array([vector for batch in embedder.embed_all(enumerate(texts)) for _, vector in batch.vectors])


@pytest.fixture(scope="module")
def unusual(tmp_path_factory):
    """A saved model with CLS pooling, a dense layer, prompts and a short window."""
    modules = [SentenceTransformer(E5)[0], Pooling(384, "cls"), Dense(384, 48)]
    model = SentenceTransformer(modules=modules, prompts={"query": "query: ", "passage": "passage: "})
    model.max_seq_length = 40
    model.save(str(folder := tmp_path_factory.mktemp("model")), create_model_card=False)
    return folder, lambda texts: model.encode(texts, normalize_embeddings=True)


def test_a_model_runs_with_its_own_layers_prompts_and_window(unusual):
    folder, encode = unusual
    own = embedder(folder, batch_size=2)
    assert (own.settings.dimensions, own.window, own.count_tokens("word")) == (48, 40, 5)
    assert vectors(own, TEXTS) == pytest.approx(encode([f"passage: {text}" for text in TEXTS]), abs=1e-4)
    assert np.array(own.embed_query("leave")) == pytest.approx(encode("query: leave"), abs=1e-4)


def test_a_prefix_takes_the_place_of_the_models_prompt(unusual):
    folder, encode = unusual
    own = embedder(folder, query_prefix="ask: ", document_prefix="tell: ")
    assert vectors(own, ["leave"]) == pytest.approx(encode(["tell: leave"]), abs=1e-4)
    assert np.array(own.embed_query("leave")) == pytest.approx(encode("ask: leave"), abs=1e-4)


def test_a_text_past_the_window_is_rejected_and_a_query_is_cut(unusual):
    own = embedder(unusual[0])
    (batch,) = own.embed_all(enumerate(["word " * 36, "word " * 37]))
    assert [key for key, _ in batch.vectors] == [0]
    assert [(key, "41 tokens" in reason) for key, reason in batch.rejected] == [(1, True)]
    assert len(own.embed_query("word \ud83d" * 100_000)) == 48


def test_a_search_recognises_its_model_whatever_the_prompts_and_refuses_another(unusual):
    own = embedder(unusual[0], fingerprint=embedder(unusual[0]).find_fingerprint(), query_prefix="ask: ")
    assert len(own.embed_query("leave")) == 48
    with pytest.raises(EmbeddingUnavailable, match="another model"):
        embedder(MULTILINGUAL, fingerprint=embedder(E5).find_fingerprint()).embed_query("leave")


def test_vectors_are_shortened_only_on_request():
    with pytest.raises(EmbeddingUnavailable, match="dimensions: 384"):
        embedder(E5, dimensions=64).embed_query("leave")
    start = np.array(embedder(E5).embed_query("leave"))[:64]
    short = embedder(E5, dimensions=64, truncate=True).embed_query("leave")
    assert np.array(short) == pytest.approx(start / np.linalg.norm(start), abs=1e-5)


def test_dimensions_are_found_without_loading_torch():
    script = f"""
import sys
from rag_assets import providers
settings = providers.Embedding.model_validate({{"provider": "sentence-transformers", "model": "{E5}"}})
print(providers.with_dimensions(settings).dimensions, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["384", "False"]
