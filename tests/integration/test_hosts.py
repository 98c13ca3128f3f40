"""Postgres as a hosting company provides it."""

import re
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from rag_assets import KnowledgeBase
from tests.support.grants import create_role, default_grants, privileges
from tests.support.project import administer, with_parts
from tests.support.servers import pgbouncer

MANUAL = Path(__file__).parents[2] / "docs/operations.md"
LIMIT_SECONDS = 2
TIME_LIMITS = [
    "statement_timeout",
    "lock_timeout",
    "transaction_timeout",
    "idle_session_timeout",
    "idle_in_transaction_session_timeout",
]
PRICES = {"name": "prices", "kind": "table", "path": "prices.csv", "entity_type": "price", "key": "id"}
EARLIER_TABLES = """
    CREATE TABLE rag_documents (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), tenant_id uuid NOT NULL,
                                source_uri text NOT NULL, title text, content_hash text NOT NULL);
    CREATE TABLE rag_chunks (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), tenant_id uuid NOT NULL,
                             document_id uuid REFERENCES rag_documents, chunk_index int, content text,
                             embedding extensions.vector(64), embed_status text DEFAULT 'pending');
    INSERT INTO rag_documents (tenant_id, source_uri, content_hash) VALUES (gen_random_uuid(), 'old.md', '');
    INSERT INTO rag_chunks (tenant_id, document_id, chunk_index, content)
    SELECT tenant_id, id, 0, 'Loaded by hand.' FROM rag_documents"""


@pytest.fixture
def unprepared(project, new_database):
    """A project on a database that has no schema yet."""
    project.url = new_database("with_vector")
    project.configure(database_url=project.url)
    project.write("docs/a.md", "Gates open at nine.")
    return project


@pytest.fixture
def managed(unprepared, admin_url):
    """Not UTC, with default grants and short time limits, behind a session pooler."""
    direct = urlsplit(unprepared.url)
    create_role(admin_url, "anon")
    settings = {"timezone": "Asia/Kathmandu"} | dict.fromkeys(TIME_LIMITS, f"{LIMIT_SECONDS}s")
    administer(
        admin_url,
        *(f"ALTER DATABASE {direct.path[1:]} SET {name} = '{value}'" for name, value in settings.items()),
    )
    administer(unprepared.url, *default_grants("anon", in_every_schema=False))
    with pgbouncer(unprepared.url, dict.fromkeys(["keeper", "reader"], direct.password), "session") as port:
        unprepared.configure(database_url=with_parts(unprepared.url, port=port))
        yield unprepared


def test_a_managed_database_loads_edits_and_answers(managed, reader_url):
    managed.tenant("other", PRICES | {"valid_from": "since", "embed": True})
    managed.write("prices.csv", "id,item,since\n1,Ferry ticket,2024-03-01\n")
    managed.configure(embedding={"requests_per_minute": 600})
    # Every connection of the run is idle for longer than the host allows.
    managed.service.on_request = lambda request: time.sleep(LIMIT_SECONDS + 0.5)
    managed.run("sync")
    managed.service.on_request = lambda request: None
    before_edit = datetime.now(UTC)
    managed.write("docs/a.md", "Gates open at ten.")
    managed.run("sync")

    managed.run("db", "grant-reader", "reader")
    with KnowledgeBase.connect(reader_url(managed.config["database_url"])) as app:
        assert "ten" in app.search("gates", "acme")[0].content
        time.sleep(LIMIT_SECONDS + 0.5)  # the host closes the application's idle connections
        assert "nine" in app.search("gates", "acme", as_of=before_edit)[0].content
        assert app.search("ferry", "other")[0].valid_from == datetime(2024, 3, 1, tzinfo=UTC)
    assert managed.json("verify")["violations"] == []
    assert privileges(managed, "anon") == set()
    assert managed.sql("SELECT schemaname FROM pg_tables WHERE tablename = 'runs'") == [("rag_dagster",)]
    # Dagster stores times without a zone, and reads them as UTC.
    for (created,) in managed.sql("SELECT create_timestamp FROM rag_dagster.runs"):
        assert abs(created.replace(tzinfo=UTC) - before_edit) < timedelta(hours=1)


@pytest.mark.parametrize("idle_sessions", [0, 2])
def test_a_sync_through_a_transaction_pooler_is_refused_and_leaves_nothing_behind(project, idle_sessions):
    project.write("docs/a.md", "Gates open at nine.")
    changed = (
        "SELECT name FROM pg_settings WHERE source = 'session' AND name !~ 'application_name|client_encoding'"
    )
    with pgbouncer(project.url, {"keeper": urlsplit(project.url).password}) as port:
        pooled = with_parts(project.url, port=port)

        def settings_left_in(sessions):
            with ExitStack() as stack:
                clients = [stack.enter_context(psycopg.connect(pooled)) for _ in range(sessions)]
                return [row for client in clients for row in client.execute(changed)]

        assert settings_left_in(idle_sessions) == []
        project.configure(database_url=pooled)
        assert "session mode" in project.sync(failing=True).failures[0].reason
        assert settings_left_in(2) == []
        project.configure(database_url=project.url)
        assert project.sync().added == 1


def test_tables_that_already_exist_are_left_alone_and_the_remedy_works(unprepared):
    unprepared.sql(EARLIER_TABLES)
    reason = unprepared.sync(failing=True).failures[0].reason
    assert unprepared.serves("Loaded by hand")
    unprepared.sql(reason.split("`")[1])
    unprepared.sync()
    assert unprepared.found("gates") == ["a"]
    assert not unprepared.serves("Loaded by hand")
    unprepared.sql(re.search("INSERT INTO rag_documents[^`]+", MANUAL.read_text(encoding="utf-8"))[0])
    unprepared.sync(full=True)
    assert unprepared.serves("Loaded by hand") and unprepared.kb.verify().violations == []


def test_a_pgvector_too_old_for_the_vectors_is_refused_before_anything_is_embedded(project, admin_url):
    administer(
        with_parts(admin_url, database=urlsplit(project.url).path[1:]),
        "UPDATE pg_extension SET extversion = '0.5.1' WHERE extname = 'vector'",
    )
    project.write("docs/a.md", "Gates open at nine.")
    project.configure(embedding={"dimensions": 3072})
    assert "pgvector 0.7 or newer" in project.sync(failing=True).failures[0].reason
    assert project.service.texts == []
    project.configure(embedding={"dimensions": 64})
    assert project.sync().added == 1
