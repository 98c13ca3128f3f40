"""One tenant, backup or open transaction does not hold up the others.

Waits are seen in the locks: a sync that needed a held lock would never end.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

from rag_assets import KnowledgeBase
from tests.support.project import DOCS, FEEDBACK, FILLER, wait_for

TABLES = """SELECT oid::regclass::text FROM pg_class
            WHERE relkind IN ('r', 'p') AND relnamespace::regnamespace::text IN ('public', 'rag')"""
FOREIGN_ROW = """
    WITH d AS (INSERT INTO rag_documents (tenant_id, source_uri, content_hash) VALUES (%s, 'theirs', '')
               RETURNING id, tenant_id)
    INSERT INTO rag_chunks (tenant_id, document_id, chunk_index, content) SELECT tenant_id, id, 0, 'Mine.' FROM d"""
STRANGER = "00000000-0000-0000-0000-000000000001"


@pytest.fixture
def two(project):
    project.tenant("other", DOCS | {"path": "other"})
    project.write("docs/a.md", "Gates open at nine.")
    project.write("other/b.md", "Ferries leave at ten.")
    project.kb.sync()
    return project


@contextmanager
def holding(project, statement):
    with psycopg.connect(project.url) as connection:
        connection.execute(statement)
        yield connection


def backup(project):
    return holding(project, f"LOCK {', '.join(name for (name,) in project.sql(TABLES))} IN ACCESS SHARE MODE")


def open_reader(project):
    return holding(project, "SELECT count(*) FROM rag_chunks JOIN rag_documents d ON d.id = document_id")


def tables_of(project, tenant):
    rows = "SELECT DISTINCT tableoid::regclass::text FROM rag_chunks WHERE tenant_id = %s"
    return [name for (name,) in project.sql(rows, project.tenant_id(tenant))]


def models(project):
    return project.sql(
        "SELECT DISTINCT metadata ->> 'embed_model', vector_dims(embedding) FROM rag_chunks "
        "WHERE logical_id IS NOT NULL"
    )


def copies(project, word):
    found = "SELECT FROM ONLY {} t WHERE strpos(t::text, %s) > 0"
    return [name for (name,) in project.sql(TABLES) if project.sql(found.format(name), word)]


@pytest.mark.parametrize("obstacle", [backup, open_reader])
def test_a_new_tenant_is_served_at_once_and_gets_its_partition_later(two, obstacle):
    two.tenant("late", DOCS | {"path": "late"})
    two.write("late/c.md", "Trams stop at eleven.")
    with obstacle(two):
        two.sync("late")
        assert two.found("trams", "late") == ["c"]
        assert tables_of(two, "late")[0].endswith("_shared")
    two.sql(FOREIGN_ROW, two.tenant_id("late"))
    two.write("late/d.md", "Buses run all night.")
    assert two.sync("late").embedded_texts == 1
    (table,) = tables_of(two, "late")
    assert table.endswith(two.tenant_id("late").hex)
    assert two.found("trams", "late")[0] == "c" and two.serves("Mine.")
    assert two.kb.verify().violations == []


def test_a_tenant_is_removed_during_a_backup(two):
    with backup(two):
        two.kb.remove("other")
    assert copies(two, "Ferries") == []


def test_deletions_do_not_touch_a_partition_whose_index_is_being_built(two):
    files = [two.write(f"other/{n}.md", f"Note {n}.") for n in range(30)]
    two.sync("other")
    for file in files[:10]:
        file.unlink()
    with holding(two, f"LOCK {tables_of(two, 'acme')[0]} IN SHARE MODE"):
        assert two.sync("other").deleted == 10
        # Another program's deletions too, and its own setting is left as it was.
        with holding(two, "SET lock_timeout = '5s'") as program:
            program.execute("DELETE FROM rag_documents WHERE tenant_id = %s", [two.tenant_id("other")])
            assert program.execute("SHOW plan_cache_mode").fetchone() == ("auto",)
    assert tables_of(two, "other") == []


def test_a_swap_behind_an_open_reader_holds_up_no_sync_and_no_search(two):
    two.configure(embedding={"model": "large", "dimensions": 96})
    two.sync("other")
    with ThreadPoolExecutor(1) as thread, KnowledgeBase.from_config(two.path) as kb:
        with open_reader(two):
            swapping = thread.submit(kb.sync, "acme")
            wait_for(
                lambda: two.sql("SELECT FROM pg_stat_activity WHERE query LIKE '-- Those of other sess%'")
            )
            assert two.sql("SELECT FROM pg_locks WHERE NOT granted") == []
            assert two.found("ferries", "other") == ["b"]
            two.write("other/c.md", "Trams stop at eleven.")
            assert "open transaction" in two.sync("other", failing=True).failures[0].reason
            assert two.found("trams", "other")[0] == "c"
            assert models(two) == [("small", 64)]
        assert swapping.result().tenants["acme"].failures == []
    assert models(two) == [("large", 96)]
    assert two.kb.verify().violations == []
    two.sync("other")


def test_a_swap_keeps_what_changed_meanwhile_and_what_users_added(two):
    two.configure(embedding={"model": "large", "dimensions": 96})
    two.write("other/private.md", "The code is narwhal.")
    two.sync("other")
    two.kb.erase("private", "other", suppress=True)
    assert copies(two, "narwhal") == []
    two.sql("CREATE VIEW texts AS SELECT content FROM rag_chunks; ALTER TABLE rag_chunks ADD note text")
    two.sql("UPDATE rag_chunks SET note = 'seen'")
    two.sql(FEEDBACK)
    for tenant in (STRANGER, two.tenant_id("other")):
        two.sql(FOREIGN_ROW, tenant)
    two.sync("acme")
    assert models(two) == [("large", 96)]
    assert two.sql("SELECT count(*) FROM texts") == [(4,)]
    assert two.sql("SELECT count(note) FROM rag_chunks") == [(2,)]
    assert two.sql("SELECT DISTINCT model_id FROM rag.chunk_tables") == two.sql(
        "SELECT rag.served_model_id()"
    )
    assert two.sql("SELECT count(*) FROM feedback") == [(2,)]
    two.sql("DELETE FROM rag_documents")
    assert not two.serves("Mine.") and two.sql("SELECT FROM feedback") == []


def test_going_back_to_a_model_embeds_nothing(two):
    before = two.served()
    two.configure(embedding={"model": "large", "dimensions": 96})
    two.kb.sync()
    two.service.texts.clear()
    two.configure(embedding={"model": "small", "dimensions": 64})
    two.kb.sync()
    assert (two.service.texts, two.served()) == ([], before)


def test_every_tenant_has_vectors_when_the_chunk_size_changes_too_and_the_old_key_is_revoked(two):
    for folder in ("docs", "other"):
        two.write(f"{folder}/long.md", "\n\n".join(f"Paragraph {n}.{FILLER}" for n in range(8)))
    two.kb.sync()
    two.service.on_request = lambda request: (
        two.service.fail(401, times=1) if request.body["model"] == "small" else None
    )
    two.configure(
        embedding={"model": "large", "dimensions": 96, "concurrency": 1}, chunking={"max_tokens": 64}
    )
    two.sync("other", failing=True)
    assert models(two) == [("small", 64)]
    two.sync("acme")
    assert models(two) == [("large", 96)]
    assert two.found("paragraph", "other", mode="vector", k=1) == ["long"]
    assert two.sync("other").embedded_texts == 0
    assert two.served("other") == two.from_scratch("other")
