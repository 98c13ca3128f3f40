import math
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import pytest

from rag_assets import providers
from rag_assets.config.embedding import LOCAL_MODEL, Embedding
from rag_assets.errors import EmbeddingUnavailable
from rag_assets.providers.model_files import model_file

DEFAULT = Embedding.model_validate({})
TEXTS = [f"Rule {number}: " + "keep your receipts. " * (number % 7) for number in range(40)]


def local(**settings):
    return providers.open_embedder(Embedding.model_validate({"dimensions": 384} | settings))


def vectors(texts):
    batches = local().embed_all((text, text) for text in texts)
    return {text: vector.tobytes() for batch in batches for text, vector in batch.vectors}


@pytest.fixture
def folder(tmp_path):
    for name in ("tokenizer.json", "onnx/model.onnx"):
        (tmp_path / name.removeprefix("onnx/")).symlink_to(model_file(LOCAL_MODEL, name))
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 300}')
    return tmp_path


def test_vectors_have_unit_length_and_follow_meaning():
    texts = ["How much holiday do I get?", "Staff have 25 days of annual leave.", "Reboot the router."]
    question, answer, unrelated = map(local().embed_query, texts)
    assert math.hypot(*question) == pytest.approx(1, abs=1e-5)
    assert np.dot(question, answer) > np.dot(question, unrelated) + 0.2


def test_a_vector_is_the_same_to_the_bit_whatever_is_embedded_with_it():
    together = vectors(TEXTS)
    assert len(together) == len(TEXTS)
    assert vectors(TEXTS[::-3]).items() <= together.items()
    with ThreadPoolExecutor(4) as pool:
        assert [each.tobytes() for each in pool.map(local().embed_query, TEXTS)] == [
            *map(together.get, TEXTS)
        ]


def test_tokens_are_counted_without_padding_or_truncation():
    count = providers.token_counter(DEFAULT)
    assert [count(""), count("word"), count("word " * 1000)] == [2, 3, 1002]


def test_the_whole_window_is_read_and_a_longer_text_is_rejected():
    filler = "word " * (providers.window(DEFAULT) - 3)
    (batch,) = local().embed_all(enumerate([filler + "cat", filler + "dog", filler + "one more"]))
    (_, cat), (_, dog) = batch.vectors
    assert cat != dog
    assert batch.characters == 2 * len(filler + "cat")
    assert [(key, "257 tokens" in reason) for key, reason in batch.rejected] == [(2, True)]


def test_a_long_or_broken_query_is_cut_to_what_the_model_reads():
    assert local().embed_query("word " * 200_000) == local().embed_query("word " * 254)
    assert local().embed_query("leave\ud83d") == local().embed_query("leave")


def test_a_cached_model_needs_no_network(monkeypatch):
    cached = model_file(LOCAL_MODEL, "tokenizer.json")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: pytest.fail("went to the network"))
    assert model_file(LOCAL_MODEL, "tokenizer.json") == cached


def test_a_model_that_cannot_be_fetched_is_explained(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(EmbeddingUnavailable, match=r"Cannot fetch .* 'nobody/nothing'"):
        local(model="nobody/nothing").embed_query("leave")


def test_a_model_may_be_a_folder(folder):
    assert local(model=str(folder)).embed_query("leave") == local().embed_query("leave")
    assert local(model=str(folder)).window == 300


def test_a_missing_or_damaged_file_is_named(folder):
    (folder / "model.onnx").unlink()
    with pytest.raises(EmbeddingUnavailable, match=r"There is no .*model\.onnx"):
        local(model=str(folder)).embed_query("leave")
    (folder / "model.onnx").write_text("half a download")
    with pytest.raises(EmbeddingUnavailable, match=r"Cannot load .*model\.onnx"):
        local(model=str(folder)).embed_query("leave")


def test_wrong_dimensions_name_the_right_ones():
    with pytest.raises(EmbeddingUnavailable, match="dimensions: 384"):
        list(local(dimensions=768).embed_all(enumerate(TEXTS)))
