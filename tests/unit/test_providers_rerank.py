import sys
from contextlib import closing

import pytest

from rag_assets import providers
from rag_assets.config.embedding import Embedding
from rag_assets.config.rerank import Rerank
from rag_assets.errors import EmbeddingUnavailable, RerankUnavailable
from tests.support.embedding_service import EmbeddingService, Reply

TEXTS = ["the router", "annual report", "annual leave"]


@pytest.fixture
def service():
    with EmbeddingService() as service:
        yield service


def relevance(service, texts=TEXTS, **settings):
    settings = Rerank.model_validate({"provider": "http", "base_url": service.base_url} | settings)
    with closing(providers.open_reranker(settings)) as reranker:
        return reranker.relevance("annual leave", texts)


def scored(*scores, under="results"):
    return Reply(
        200, {under: [{"index": index, "relevance_score": each} for index, each in enumerate(scores)]}
    )


@pytest.mark.parametrize("path", ["", "/", "/rerank"])
def test_scores_come_in_the_order_of_the_texts(service, monkeypatch, path):
    monkeypatch.setenv("RERANK_API_KEY", "s3cret")
    assert relevance(
        service, base_url=service.base_url + path, model="best", api_key_env="RERANK_API_KEY"
    ) == [0, 0.5, 1]
    (request,) = service.requests
    assert (request.key, request.body["model"]) == ("s3cret", "best")


def test_a_key_is_sent_only_if_it_is_named(service, monkeypatch):
    monkeypatch.setenv("RERANK_API_KEY", "s3cret")
    relevance(service)
    assert "s3cret" not in str(service.requests[0].headers)


def test_no_redirect_is_followed_to_another_service(service):
    with EmbeddingService() as other:
        service.fail(307, headers={"Location": f"{other.base_url}/rerank"})
        with pytest.raises(RerankUnavailable, match="redirects to"):
            relevance(service)
        assert other.requests == []


def test_no_texts_need_no_request(service):
    assert (relevance(service, []), service.requests) == ([], [])


def test_raw_scores_need_the_setting_that_scales_them(service):
    service.reply_with(scored(-1000, 0, 1000, under="data"))
    with pytest.raises(RerankUnavailable, match="scores: logit"):
        relevance(service)
    assert relevance(service, scores="logit") == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(401, "bad key s3cret"), "api_key_env"),
        (Reply(503, "s3cret"), "try again later"),
        (Reply(404, ""), "base_url"),
        (Reply(200, "<html>"), "relevance_score"),
        (scored(0.1, 0.2), "for each text"),
        (scored(0.1, 0.2, float("nan")), "from 0 to 1"),
        (None, "Cannot reach"),
    ],
)
def test_a_bad_reply_is_explained_and_not_quoted(service, reply, message):
    service.reply_with(reply)
    with pytest.raises(RerankUnavailable, match=message) as caught:
        relevance(service)
    assert "s3cret" not in str(caught.value)


def test_a_slow_service_is_given_up(service):
    service.latency = 5
    with pytest.raises(RerankUnavailable, match="did not answer"):
        relevance(service, timeout=0.02)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    settings = {"provider": "sentence-transformers", "model": "/no/model"}
    command = r"pip install 'rag-assets\[sentence-transformers\]'"
    with pytest.raises(RerankUnavailable, match=command):
        providers.open_reranker(Rerank.model_validate(settings)).relevance("leave", TEXTS)
    with pytest.raises(EmbeddingUnavailable, match=command):
        providers.with_dimensions(Embedding.model_validate(settings))
