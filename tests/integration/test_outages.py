"""What a reader is told while a model or the database is down."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from time import sleep
from urllib.parse import urlsplit

from rag_assets import KnowledgeBase
from rag_assets.store import pool
from tests.support.project import administer
from tests.support.serving import call_tool, serving

SEARCH = "/v1/tenants/acme/search"


def test_each_way_in_says_what_a_search_did_without(project):
    project.write(
        "judges.py", "def judge(query, texts):\n    return [1 / ('break' not in query)] * len(texts)"
    )
    project.write("docs/a.md", "Refunds need approval.")
    project.configure(rerank={"provider": "judges:judge"})
    project.sync()
    with serving(project) as client:
        assert project.kb.search("refunds").degraded == []
        assert "Search-Degraded" not in client.get(f"{SEARCH}?q=refunds").headers
        assert call_tool(client, "search", query="refunds")["structuredContent"]["warnings"] == []
        assert project.kb.search("refunds break").degraded == ["not_reranked"]
        assert client.get(f"{SEARCH}?q=refunds+break&min_relevance=0.5").status_code == 503

        project.service.fail(401)
        for query, count, degraded in [
            ("moon", 0, ["keywords_only"]),
            ("refunds break", 1, ["keywords_only", "not_reranked"]),
        ]:
            hits = project.kb.search(query)
            assert (hits.degraded, [hit.degraded for hit in hits]) == (degraded, [degraded] * count)
            reply = client.get(SEARCH, params={"q": query})
            assert (reply.headers["Search-Degraded"], len(reply.json())) == (", ".join(degraded), count)
            warnings = call_tool(client, "search", query=query)["structuredContent"]["warnings"]
            assert "keywords alone" in warnings[0] and len(warnings) == len(degraded)
    assert "keywords alone" in project.run("search", "moon", "--json").stderr


def test_a_server_gives_the_cause_while_postgres_is_closed_and_answers_once_it_opens(project, admin_url):
    project.write("docs/a.md", "Refunds.")
    project.sync()
    name = urlsplit(project.url).path[1:]
    with serving(project) as client:
        assert client.get(f"{SEARCH}?q=refunds&mode=lexical").json()
        administer(
            admin_url,
            f"ALTER DATABASE {name} ALLOW_CONNECTIONS false",
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'",
        )
        assert client.get(f"{SEARCH}?q=refunds&mode=lexical").status_code == 503
        # A request that had waited for the pool to give up would not know why.
        assert "Postgres cannot be reached" in (project.folder / "serve.log").read_text()
        administer(admin_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert client.get(f"{SEARCH}?q=refunds&mode=lexical").json()


def test_a_reader_waits_for_a_connection_that_is_in_use(project, monkeypatch):
    project.write("docs/a.md", "Refunds.")
    project.sync()
    monkeypatch.setattr(pool, "SECONDS_BEFORE_ASKING_WHY", 0.02)
    with KnowledgeBase.connect(project.url, pool_size=1) as kb, ThreadPoolExecutor(1) as thread:
        with closing(kb.iter_records("acme")) as stream:
            first = next(stream)
            waiting = thread.submit(kb.records, "acme")
            sleep(0.2)
            assert not waiting.done()
        assert waiting.result() == [first]
