import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import httpx2
import pytest

from rag_assets import providers
from rag_assets.config.embedding import Embedding
from rag_assets.errors import EmbeddingUnavailable
from rag_assets.providers.openai import embedder as openai_embedder
from rag_assets.providers.openai import endpoint
from tests.support.embedding_service import EmbeddingService, Reply, embed

MODEL = "text-embedding-3-small"
KEY = "sk-very-secret"
TEXTS = [f"note number {number}" for number in range(10)]
EXPECTED = dict(enumerate(embed(TEXTS, MODEL, 64).tolist()))


@pytest.fixture
def service():
    with EmbeddingService(dimensions=64) as service:
        yield service


@pytest.fixture
def connect(service, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    brisk = openai_embedder.SYNC_RETRIES._replace(first_pause=0.001)
    monkeypatch.setattr(openai_embedder, "SYNC_RETRIES", brisk)
    opened = []

    def connect(pace=None, **settings):
        defaults = {"provider": "openai", "dimensions": 64, "base_url": service.base_url}
        defaults["api_key_env"] = "OPENAI_API_KEY"
        opened.append(providers.open_embedder(Embedding.model_validate(defaults | settings), pace))
        return opened[-1]

    yield connect
    for embedder in opened:
        embedder.close()


@pytest.fixture
def intercepted(monkeypatch):
    """The requests that would have left this machine."""
    requests = []

    def answer(request):
        requests.append(request)
        return httpx2.Response(200, json={"data": [{"embedding": EXPECTED[0]}]})

    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(
        endpoint, "client_for", lambda *_: httpx2.Client(transport=httpx2.MockTransport(answer))
    )
    return requests


def vectors(embedder, texts=TEXTS):
    batches = embedder.embed_all(enumerate(texts))
    return {key: vector.tolist() for batch in batches for key, vector in batch.vectors}


def test_every_text_gets_its_own_vector_within_the_batch_size(service, connect):
    service.garble("shuffled")
    assert vectors(connect(batch_size=4)) == EXPECTED
    assert sorted(len(request.texts) for request in service.requests) == [2, 4, 4]
    assert {(each.key, each.body["encoding_format"]) for each in service.requests} == {(KEY, "base64")}


@pytest.mark.parametrize("character", ["x", "é", "語", "🙂"])
def test_texts_that_fill_the_window_stay_within_the_limits(service, connect, character):
    embedder = connect()
    count, window = providers.token_counter(embedder.settings), providers.window(embedder.settings)
    text = character * (window * 4 // count(character * 4))
    assert count(text) <= window < count(text + character)
    assert len(vectors(embedder, [text] * 60)) == 60
    assert len(service.requests) == 2


def test_no_request_exceeds_a_minutes_allowance(service, connect):
    assert vectors(connect(tokens_per_minute=30)) == EXPECTED
    assert len(service.requests) == 5


def test_requests_overlap_and_texts_are_read_as_needed_on_the_calling_thread(service, connect):
    together = threading.Barrier(3, timeout=20)
    service.on_request = lambda request: request.texts[0] in TEXTS[:3] and together.wait()
    readers = []

    def texts():
        for item in enumerate(TEXTS):
            readers.append(threading.current_thread())
            yield item

    batches = connect(batch_size=1, concurrency=3).embed_all(texts())
    next(batches)
    assert len(readers) <= 5
    assert len(list(batches)) == 9
    assert set(readers) == {threading.current_thread()}
    assert not together.broken


def test_every_attempt_is_paced(service, connect):
    paced = []
    service.fail(500, times=2)
    vectors(connect(paced.append), ["x" * 40, "y" * 80])
    assert paced == [30, 30, 30]


@pytest.mark.parametrize("headers", [{}, {"retry-after-ms": "1"}, {"Retry-After": "soon"}])
def test_rate_limits_are_waited_out(service, connect, headers):
    service.fail(429, times=6, headers=headers)
    assert vectors(connect()) == EXPECTED


@pytest.mark.parametrize(
    "headers",
    [
        {"retry-after-ms": "86400000"},
        {"Retry-After": "86400"},
        {"Retry-After": formatdate(2**32, usegmt=True)},
    ],
)
def test_a_wait_of_a_day_is_reported_and_not_cut_short(service, connect, headers):
    service.fail(429, headers=headers)
    with pytest.raises(EmbeddingUnavailable, match="rate limit"):
        vectors(connect())
    assert [request.texts for request in service.requests] == [TEXTS, ["hello"]]


@pytest.mark.parametrize("wait", [{"retry-after-ms": "1"}, {"Retry-After": "86400"}])
def test_requests_shrink_to_a_quota_that_the_service_does_not_name(service, connect, wait):
    service.on_request = lambda request: len(request.texts) > 40 and service.fail(429, times=1, headers=wait)
    assert len(vectors(connect(concurrency=1), [f"note {number}" for number in range(600)])) == 600
    assert [len(request.texts) for request in service.requests[-11:]] == [32] * 10 + [24]


def test_a_busy_service_does_not_shrink_requests_of_a_size_that_it_has_taken(service, connect):
    embedder = connect()
    vectors(embedder)
    service.fail(429, times=6)
    assert vectors(embedder) == EXPECTED
    assert {len(request.texts) for request in service.requests} == {len(TEXTS)}


def test_a_request_too_large_for_the_rate_limit_is_split(service, connect):
    service.fail(429, times=1, message="Request too large for this model on tokens per min")
    assert vectors(connect()) == EXPECTED
    assert len(service.requests[-1].texts) == 5


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (429, "insufficient_quota", "billing"),
        (401, None, "OPENAI_API_KEY"),
        (403, None, "may use the model"),
        (404, None, "base_url"),
    ],
)
def test_what_no_retry_can_mend_fails_at_once_with_the_remedy(service, connect, status, code, remedy):
    service.fail(status, code=code, message=f"Bad key {KEY}")
    with pytest.raises(EmbeddingUnavailable, match=remedy) as caught:
        vectors(connect())
    assert len(service.requests) == 1
    assert KEY not in "".join(traceback.format_exception(caught.value))


PASSING_FAULTS = {
    "HTTP 503": lambda service, **limit: service.fail(503, **limit),
    "HTTP 424": lambda service, **limit: service.fail(424, **limit),
    "Cannot reach": lambda service, **limit: service.hang_up(**limit),
    "9 vectors do not match": lambda service, **limit: service.garble("short", **limit),
    "10 vectors do not match": lambda service, **limit: service.garble("repeated_index", **limit),
    "no vectors": lambda service, **limit: service.reply_with(Reply(200, "<html>"), **limit),
}


@pytest.mark.parametrize("message", PASSING_FAULTS)
def test_a_passing_fault_gets_four_tries(service, connect, message):
    PASSING_FAULTS[message](service, times=3)
    assert vectors(connect()) == EXPECTED
    PASSING_FAULTS[message](service)
    with pytest.raises(EmbeddingUnavailable, match=message):
        vectors(connect())
    assert sum(len(request.texts) > 1 for request in service.requests) == 8


def test_a_service_that_does_not_answer_is_given_up(service, connect):
    service.latency = 5
    with pytest.raises(EmbeddingUnavailable, match="did not answer"):
        vectors(connect(timeout=0.02))


@pytest.mark.parametrize(
    ("damage", "message"), [("wrong_dimensions", "dimensions: 63"), ("nan", "NaN"), ("zeros", "zeros")]
)
def test_unsound_vectors_are_never_given_out(service, connect, damage, message):
    service.garble(damage)
    with pytest.raises(EmbeddingUnavailable, match=message):
        next(connect().embed_all(enumerate(TEXTS)))


def test_one_reply_of_nan_is_asked_for_again(service, connect):
    service.garble("nan", times=1)
    assert vectors(connect()) == EXPECTED


@pytest.mark.parametrize("status", [400, 413, 422, 500, 502])
def test_rejected_texts_fail_alone_and_are_not_quoted(service, connect, status):
    service.reject("taboo", status=status)
    (batch,) = connect().embed_all([("first", "a taboo"), *enumerate(TEXTS), ("last", "taboo too")])
    assert {key: vector.tolist() for key, vector in batch.vectors} == EXPECTED
    assert batch.characters == sum(map(len, TEXTS))
    assert [key for key, _ in batch.rejected] == ["first", "last"]
    assert all(str(status) in reason and "taboo" not in reason for _, reason in batch.rejected)


def test_a_text_that_a_server_calls_too_large_fails_alone_without_a_retry(service, connect):
    service.reject("dense", status=500, message="input (900 tokens) is too large to process")
    (batch,) = connect().embed_all([("table", "a dense table"), *enumerate(TEXTS)])
    assert len(batch.vectors) == len(TEXTS)
    assert [(key, "max_tokens" in reason) for key, reason in batch.rejected] == [("table", True)]
    assert [request.texts for request in service.requests].count(["a dense table"]) == 1


@pytest.mark.parametrize("failures", range(1, 5))
def test_an_outage_that_ends_is_not_blamed_on_a_text(service, connect, failures):
    service.fail(500, times=failures)
    assert vectors(connect(), TEXTS[:1]) == {0: EXPECTED[0]}


def test_an_outage_that_starts_during_the_search_for_a_bad_text_blames_none(service, connect):
    service.reject("taboo", status=500)
    service.on_request = lambda request: len(request.texts) == 6 and service.fail(500)
    with pytest.raises(EmbeddingUnavailable, match="HTTP 500"):
        next(connect().embed_all([("bad", "taboo"), *enumerate(TEXTS)]))


def test_a_servers_limit_on_texts_is_learnt(service, connect):
    service.refuses = lambda body: len(body["input"]) > 32
    assert len(vectors(connect(concurrency=1), [f"note {number}" for number in range(1024)])) == 1024
    sizes = [len(request.texts) for request in service.requests if request.texts != ["hello"]]
    assert sizes == [256, 128, 64] + [32] * 32


def test_a_bad_text_does_not_shrink_later_requests(service, connect):
    service.reject("taboo")
    vectors(connect(concurrency=1, batch_size=8), ["taboo"] + [f"note {number}" for number in range(23)])
    assert [len(request.texts) for request in service.requests[-2:]] == [8, 8]


@pytest.mark.parametrize("path", ["", "/", "/embeddings"])
def test_an_azure_url_keeps_its_api_version(service, connect, path):
    assert vectors(connect(base_url=f"{service.base_url}{path}?api-version=2024-10-21")) == EXPECTED
    (request,) = service.requests
    assert (request.query, request.headers["api-key"]) == ("api-version=2024-10-21", KEY)


@pytest.mark.parametrize("path", ["/", "/embeddings", "/embeddings/"])
def test_a_pasted_url_may_end_in_the_routes_name(service, connect, path):
    assert vectors(connect(base_url=service.base_url + path)) == EXPECTED


def test_openai_base_url_is_refused_unless_base_url_says_where_texts_go(
    service, connect, intercepted, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.invalid/v1")
    with pytest.raises(EmbeddingUnavailable, match="OPENAI_BASE_URL is set"):
        connect(base_url=None).embed_query("leave")
    assert intercepted == []
    connect().embed_query("leave")
    assert [str(request.url) for request in intercepted] == [f"{service.base_url}/embeddings"]


@pytest.mark.parametrize(
    ("base_url", "is_openai"),
    [
        (None, True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.invalid/v1", False),
        ("https://host.invalid/api.openai.com?api-version=1", False),
    ],
)
def test_openais_variables_go_only_to_openai(connect, intercepted, monkeypatch, base_url, is_openai):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "ADMIN_KEY", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", f"X-Secret: {name}")
    connect(base_url=base_url, api_key_env=None).embed_query("leave")
    (request,) = intercepted
    sent = {value.split()[-1] for value in request.headers.values() if "X-Secret" in value}
    assert sent == ({"API_KEY", "ORG_ID", "PROJECT_ID"} if is_openai else set())
    assert "x-secret" not in request.headers


def test_a_service_that_wants_a_key_is_told_how_to_name_one(service, connect):
    service.fail(401)
    with pytest.raises(EmbeddingUnavailable, match="api_key_env"):
        connect(api_key_env=None).embed_query("leave")


def test_a_redirect_is_followed_only_within_the_service(service, connect):
    embedder = connect(base_url=f"{service.base_url}?api-version=1")
    service.fail(307, times=1, headers={"Location": "/v1/embeddings"})
    assert vectors(embedder) == EXPECTED
    with EmbeddingService() as other:
        service.fail(307, headers={"Location": f"{other.base_url}/embeddings"})
        with pytest.raises(EmbeddingUnavailable, match="redirects to"):
            vectors(embedder)
        assert other.requests == []


@pytest.mark.parametrize(("counts_tokens", "found"), [(True, 100), (False, 0)])
def test_only_the_texts_that_a_service_would_cut_off_are_rejected(service, connect, counts_tokens, found):
    service.window, service.counts_tokens = 100, counts_tokens
    assert connect().find_uncut_tokens(256) == found
    texts = ["short", "word " * 50, "word " * 99, "word " * 101, "1," * 60]
    batches = list(connect(uncut_tokens=found).embed_all(enumerate(texts)))
    assert sorted(key for batch in batches for key, _ in batch.vectors) == [0, 1, 2]
    assert sorted(key for batch in batches for key, _ in batch.rejected) == [3, 4]


@pytest.mark.parametrize("refuses", [False, True])
def test_a_service_that_cuts_nothing_off_gets_whole_batches_and_is_asked_once(service, connect, refuses):
    service.refuses = lambda body: refuses and max(map(len, body["input"])) > 1024
    embedder = connect(uncut_tokens=connect().find_uncut_tokens(256))
    service.requests.clear()
    service.probes.clear()
    assert embedder.find_uncut_tokens(256) == embedder.settings.uncut_tokens
    assert len(vectors(embedder, ["word" * 256] * 5)) == 5
    assert (len(service.requests), service.probes) == (1, [])


def test_prefixes_are_sent_and_counted(service, connect):
    embedder = connect(query_prefix="query: ", document_prefix="passage: ")
    embedder.embed_query("leave")
    vectors(embedder, ["25 days"])
    assert service.texts == ["query: leave", "passage: 25 days"]
    assert embedder.count_tokens("25 days") == connect().count_tokens("passage: 25 days")


def test_a_bad_setting_is_not_blamed_on_the_texts(service, connect):
    service.fail(400, message=f"No such model for {KEY}")
    with pytest.raises(EmbeddingUnavailable, match=r"No such model for \*\*\*"):
        vectors(connect())


def test_a_service_that_starts_refusing_everything_is_not_blamed_on_the_texts(service, connect):
    embedder = connect()
    service.reject("taboo")
    assert vectors(embedder, ["taboo"]) == {}
    service.fail(400)
    with pytest.raises(EmbeddingUnavailable, match="harmless"):
        vectors(embedder)


@pytest.mark.parametrize(
    "refuses",
    [
        lambda body: "dimensions" in body,
        lambda body: body["encoding_format"] == "base64",
        lambda body: len(body["input"]) > 3,
    ],
    ids=["dimensions", "base64", "large batches"],
)
def test_a_service_that_refuses_part_of_the_api_still_works(service, connect, refuses):
    service.refuses = refuses
    assert vectors(connect(batch_size=5)) == EXPECTED
    assert connect().embed_query(TEXTS[0]).tolist() == EXPECTED[0]


def test_a_service_that_ignores_base64_still_works(service, connect):
    service.ignores_base64 = True
    assert vectors(connect()) == EXPECTED


def test_dimensions_are_asked_of_every_model_but_ada(service, connect):
    assert len(connect(model="text-embedding-3-large", dimensions=3072).embed_query("leave")) == 3072
    connect(model="text-embedding-ada-002").embed_query("leave")
    assert ["dimensions" in request.body for request in service.requests] == [True, False]


def test_batches_in_flight_are_delivered_before_a_fatal_error(service, connect):
    together = threading.Barrier(2, timeout=20)

    def hold_one_back(_):
        if together.wait():
            time.sleep(0.1)

    service.on_request = hold_one_back
    service.fail(401, times=1)
    batches = connect(batch_size=1, concurrency=2).embed_all(enumerate(TEXTS[:2]))
    assert len(next(batches).vectors) == 1
    with pytest.raises(EmbeddingUnavailable, match="401"):
        next(batches)


def test_closing_ends_a_back_off(service, connect):
    before = set(threading.enumerate())
    service.fail(429, times=1, headers={"Retry-After": "600"})
    batches = connect(batch_size=5).embed_all(enumerate(TEXTS))
    next(batches)
    waiting = [thread for thread in set(threading.enumerate()) - before if thread.name == "embedder"]
    batches.close()
    for thread in waiting:
        thread.join(20)
    assert waiting and not any(thread.is_alive() for thread in waiting)
    assert len(service.requests) == 2


def test_ctrl_c_ends_the_process_while_a_request_hangs(service):
    arrived, released = threading.Event(), threading.Event()
    service.on_request = lambda _: (arrived.set(), released.wait())
    script = f"""
import signal
from rag_assets import providers
signal.signal(signal.SIGINT, signal.default_int_handler)
from rag_assets.config.embedding import OpenAIEmbedding
settings = OpenAIEmbedding(provider="openai", base_url="{service.base_url}", api_key_env="NO_KEY")
list(providers.open_embedder(settings).embed_all([(1, "text")]))
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as process:
        try:
            assert arrived.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == -signal.SIGINT
        finally:
            released.set()


@pytest.mark.parametrize("status", [429, 500])
def test_a_query_is_tried_twice(service, connect, status):
    service.fail(status)
    with pytest.raises(EmbeddingUnavailable):
        connect().embed_query("leave")
    assert len(service.requests) == 2


def test_a_rejected_query_lets_search_fall_back(service, connect):
    service.reject("taboo")
    with pytest.raises(EmbeddingUnavailable, match="rejected"):
        connect().embed_query("taboo")


@pytest.mark.parametrize(
    "query", ["", "語" * 1_000_000, "half \ud83d a pair"], ids=["empty", "huge", "broken"]
)
def test_any_query_gets_a_vector(connect, query):
    assert len(connect().embed_query(query)) == 64


def test_threads_can_share_an_embedder(connect):
    with ThreadPoolExecutor(5) as pool:
        assert [each.tolist() for each in pool.map(connect().embed_query, TEXTS)] == list(EXPECTED.values())


def test_the_key_comes_from_the_named_variable_or_is_not_needed(service, connect, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other\n")
    connect(api_key_env="OTHER_KEY").embed_query("leave")
    connect(api_key_env="NO_KEY").embed_query("leave")
    assert [request.headers["Authorization"] for request in service.requests] == ["Bearer other", None]


def test_openai_itself_needs_a_key(connect, intercepted):
    with pytest.raises(EmbeddingUnavailable, match="NO_KEY is not set"):
        connect(api_key_env="NO_KEY", base_url=None).embed_query("leave")


def test_a_mangled_key_is_reported_but_not_shown(connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    with pytest.raises(EmbeddingUnavailable, match="Copy the key again") as caught:
        connect().embed_query("leave")
    assert KEY not in str(caught.value)


def test_nothing_heavy_is_imported_until_a_text_is_embedded():
    script = """
import sys
from rag_assets import providers
from rag_assets.store import embedded
for provider in ("local", "openai"):
    settings = providers.Embedding.model_validate({"provider": provider})
    providers.token_counter(settings), providers.window(settings)
    list(providers.open_embedder(settings).embed_all([]))
print(*{"huggingface_hub", "numpy", "onnxruntime", "httpx2", "rattler", "tokenizers"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
