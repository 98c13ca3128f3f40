from concurrent.futures import ThreadPoolExecutor

import pytest

from rag_assets.config.rerank import Rerank
from rag_assets.errors import RerankUnavailable
from rag_assets.providers import open_reranker

TEXTS = ["Reboot the router if the light is red.", "Staff get 25 days of annual leave each year."]


def reranker(**settings):
    return open_reranker(Rerank.model_validate({"provider": "sentence-transformers"} | settings))


def test_relevance_tells_an_answer_from_no_answer():
    unrelated, answer = reranker().relevance("How many days of leave do staff get?", TEXTS)
    assert 0 < unrelated < 0.01 and 0.9 < answer < 1
    assert max(reranker().relevance("Who painted the Mona Lisa?", TEXTS)) < 0.01


def test_a_score_does_not_depend_on_the_other_texts_or_threads():
    alone = [reranker().relevance("annual leave", [text])[0] for text in TEXTS]
    with ThreadPoolExecutor(4) as pool:
        for scores in pool.map(reranker().relevance, ["annual leave"] * 4, [[*TEXTS, "word " * 2000]] * 4):
            assert scores[:2] == pytest.approx(alone, abs=1e-4)


def test_a_long_or_broken_query_is_scored():
    assert len(reranker().relevance("leave \ud83d" * 100_000, TEXTS)) == 2


def test_an_embedding_model_is_refused():
    with pytest.raises(RerankUnavailable, match="not a reranker"):
        reranker(model="intfloat/e5-small-v2").relevance("leave", TEXTS)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(RerankUnavailable, match=r"Cannot load .*nowhere"):
        reranker(model=str(tmp_path / "nowhere")).relevance("leave", TEXTS)
