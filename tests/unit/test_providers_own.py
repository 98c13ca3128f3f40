import pytest

from rag_assets import providers
from rag_assets.config.loading import load_project
from rag_assets.errors import EmbeddingUnavailable, RerankUnavailable

MODULE = """\
import numpy

def lengths(texts, scale=1):
    if any("taboo" in text for text in texts):
        raise KeyError(texts)
    return numpy.array([[len(text) * scale, 1] for text in texts])

class Lengths:
    def __init__(self, scale):
        self.scale = scale
    def embed(self, texts):
        return lengths(texts, self.scale)
    def relevance(self, query, texts):
        return contains(query, texts, self.scale)

def contains(query, texts, scale=1):
    return [(query in text) / scale for text in texts]

def broken(*_):
    raise ConnectionError("s3cret")

def too_few(*_):
    return []
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "my_models.py").write_text(MODULE)
        (tmp_path / "rag_assets.yaml").write_text(text)
        return load_project(tmp_path / "rag_assets.yaml")

    return load


@pytest.fixture
def embedder(load):
    def embedder(name, more=""):
        settings = load(f"embedding: {{provider: 'my_models:{name}', dimensions: 2, {more}}}").embedding
        # As a reader gets them from the database.
        return providers.open_embedder(providers.Embedding.model_validate(settings.model_dump(mode="json")))

    return embedder


@pytest.fixture
def reranker(load, tmp_path):
    return lambda name, more="": providers.open_reranker(
        load(f"rerank: {{provider: 'my_models:{name}', {more}}}").rerank, tmp_path
    )


@pytest.mark.parametrize("name", ["lengths", "Lengths"])
def test_an_embedder_gets_options_and_prefixes_and_a_bad_text_fails_alone(embedder, name):
    own = embedder(name, "options: {scale: 10}, query_prefix: q, document_prefix: dd")
    assert list(own.embed_query("abc")) == [40, 1]
    (batch,) = own.embed_all(enumerate(["a", "taboo", "abc"]))
    assert [(key, list(vector)) for key, vector in batch.vectors] == [(0, [30, 1]), (2, [50, 1])]
    ((key, reason),) = batch.rejected
    assert key == 1 and "KeyError at line 5 of my_models.py" in reason and "taboo" not in reason


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("broken", "failed with ConnectionError"),
        ("too_few", "0 vectors for 2 texts"),
        ("absent", "has no `absent`"),
        ("numpy", "must be a function"),
        ("Lengths", "TypeError.*options"),
    ],
)
def test_an_embedder_that_cannot_work_blames_no_text(embedder, name, message):
    with pytest.raises(EmbeddingUnavailable, match=message) as caught:
        next(embedder(name).embed_all(enumerate("ab")))
    assert "s3cret" not in str(caught.value)


def test_other_options_make_another_model(embedder):
    options = ["options: {a: 1, b: 2}", "options: {b: 2, a: 1}", "options: {a: 1}"]
    first, reordered, other = (embedder("lengths", each).settings.identity for each in options)
    assert first == reordered != other


@pytest.mark.parametrize("name", ["contains", "Lengths"])
def test_a_reranker_gets_its_options(reranker, name):
    assert reranker(name, "options: {scale: 2}").relevance("b", ["a", "abc"]) == [0, 0.5]


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("broken", "", "ConnectionError at line 20"),
        ("too_few", "", "0 scores for 1 texts"),
        ("contains", "options: {scale: 0.5}", "score of 2"),
        ("absent", "", "has no `absent`"),
    ],
)
def test_a_reranker_that_fails_is_unavailable(reranker, name, more, message):
    with pytest.raises(RerankUnavailable, match=message):
        reranker(name, more).relevance("a", ["a"])
