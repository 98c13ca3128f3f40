"""Opens databases that earlier releases wrote: history, several tenants, a tombstone, a reader and Dagster's tables."""

import hashlib
import re
import subprocess
from pathlib import Path

import psycopg
import pytest

from rag_assets import KnowledgeBase
from rag_assets.store.embedded import programs
from rag_assets.store.migrations import migration_files
from tests.support.grants import create_role, default_grants, privileges
from tests.support.project import FEEDBACK, administer

only_release_1 = pytest.mark.parametrize("release", [1])
only_release_2 = pytest.mark.parametrize("release", [2])
# By the last migration of each release: the checksum of all up to it.
RELEASED_MIGRATIONS = {
    6: "8a1512ed506bcf3ac5bca04adf3853240c743d3d4eca4c4e8945a99b12866401",
    60: "55f2160aab39ea099d3a37318c16a0f1c300fdbed2ad5fd552bfd57ad04c3ac4",
    70: "4714d703d0501ada6d1d66f8a76dbb55c9b4e95cc4fe23946af74b566c6d06e7",
    160: "61dd1d39c9bc1aff375ccb974b29395df2ba13ffcf99047c8d66386af189b665",
}


def without_new_fields(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: without_new_fields(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(without_new_fields, old, new))
    return new


@pytest.mark.parametrize("last", RELEASED_MIGRATIONS)
def test_released_migrations_are_never_edited(last):
    files = [file for file in migration_files() if int(file.name[:4]) <= last]
    assert hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest() == RELEASED_MIGRATIONS[last]


def declarations(url):
    """Apart from the served model's tables and size, and the names that Postgres 18 makes up for NOT NULL."""
    options = [
        "--schema-only",
        "--no-privileges",
        "--exclude-table=rag.served_*",
        "--exclude-schema=rag_dagster",
    ]
    dump = subprocess.check_output([programs.postgres_bin() / "pg_dump", *options, url], text=True)
    return re.sub(r"(?m)^\\.*|(?<=vector)\(16\)|CONSTRAINT \w+_not_null ", "", dump).splitlines()


def test_an_upgraded_database_has_the_schema_of_a_new_one(upgraded, new_database):
    upgraded.run("db", "migrate")
    assert declarations(upgraded.url) == declarations(new_database())


def test_everything_reads_the_same_and_nothing_is_embedded_again(upgraded, scenario, before):
    def assert_same(opened=frozenset()):
        after = scenario.read_everything(upgraded.kb)
        for viewer, words in after.pop("shown", {}).items():
            assert set(words) - opened <= set(shown[viewer])
        after |= {"feed": after["feed"][: len(before["feed"])]} if "feed" in after else {}
        assert without_new_fields(before, after) == before
        assert upgraded.kb.verify().violations == []

    shown = before.pop("shown", {})
    assert_same()
    for name, report in upgraded.kb.sync().tenants.items():
        assert (report.added, report.changed, report.deleted, report.failures) == (0, 0, 0, [])
        # One row of that tenant was stored before its salary was hidden.
        assert report.embedded_texts == (name == "initech")
    # Its list, "*", was only a name in release 2.
    assert_same(opened={"zqstar1"})


@only_release_2
def test_what_release_2_let_out_is_hidden_after_one_sync(upgraded, scenario, before):
    leaked = {"zqplan1", "zqexport1", "zqrota1", "zqcase1", "zqsalary1", "zqsalary2"}
    assert leaked <= set(before["shown"]["staff"])
    assert "zqplan1" not in scenario.words_shown(upgraded.kb, "staff")
    assert not upgraded.sql("SELECT FROM rag.restrictions r WHERE r::text ~ 'zqprincipal'")
    assert "export.md: It names no access list" in str(upgraded.sync("initech").warnings)
    for viewer, still_theirs in [("staff", set()), ("board", {"zqplan1"}), ("hr", {"zqexport1", "zqrota1"})]:
        expected = set(before["shown"][viewer]) - leaked | still_theirs | {"zqstar1"}
        assert set(scenario.words_shown(upgraded.kb, viewer)) == expected
    assert "'readers'" not in str(upgraded.kb.viewed_by(["hr"]).records("initech"))


@only_release_2
def test_a_suppression_of_release_2_is_counted_and_can_be_lifted(upgraded):
    upgraded.sync("initech")
    assert upgraded.kb.status("initech").tenants["initech"].suppressions == 1
    upgraded.kb.erase("kept-out", "initech", lift=True)
    assert upgraded.sync("initech").added == 1


def test_a_users_foreign_key_to_rag_chunks_is_kept(upgraded):
    upgraded.sql(FEEDBACK)
    upgraded.run("db", "migrate")
    assert upgraded.sql("SELECT FROM feedback")
    upgraded.sql("DELETE FROM rag_chunks")
    assert upgraded.sql("SELECT FROM feedback") == []


def test_a_users_views_on_rag_search_are_kept(upgraded):
    search = (
        "SELECT * FROM rag_search((SELECT tenant_id FROM rag.tenants WHERE name = 'acme'), 'refunds', k => 2)"
    )
    upgraded.sql(f"CREATE VIEW answers WITH (security_invoker) AS {search}")
    upgraded.sql(f"CREATE FUNCTION answer() RETURNS text RETURN (SELECT max(record_id) FROM ({search}) hits)")
    upgraded.run("db", "migrate")
    found = upgraded.sql("SELECT record_id FROM answers ORDER BY 1")
    assert found and found == upgraded.sql(f"SELECT record_id FROM ({search}) hits ORDER BY 1")
    assert upgraded.sql("SELECT answer()") == found[-1:]
    assert upgraded.sql("SELECT reloptions FROM pg_class WHERE relname = 'answers'") == [
        (["security_invoker=true"],)
    ]
    assert upgraded.sql("SELECT count(*) FROM pg_proc WHERE proname = 'rag_search'") == [(1,)]


@only_release_1
def test_a_materialized_view_on_rag_search_can_still_be_refreshed(upgraded):
    upgraded.sql(
        "CREATE MATERIALIZED VIEW answers AS SELECT record_id FROM rag.tenants, rag_search(tenant_id, 'refunds') WITH NO DATA"
    )
    upgraded.run("db", "migrate")
    upgraded.sql("REFRESH MATERIALIZED VIEW answers")
    assert upgraded.sql("SELECT FROM answers")


def test_history_and_dagsters_runs_carry_on(upgraded):
    ((runs,),) = upgraded.sql("SELECT count(*) FROM rag_dagster.runs")
    upgraded.write("docs/refunds.md", "---\nid: refund-rules\n---\n# Refunds\n\nAn agent approves any sum.")
    upgraded.write("budgets/south.csv", "team,spent\nlegal,75\n")
    upgraded.write("docs/travel.md", "# Travel\n\nBook trains through the office.")
    report = upgraded.json("sync", "--tenant", "acme")["tenants"]["acme"]

    assert (report["added"], report["changed"], report["deleted"]) == (0, 3, 1)
    assert [version.version for version in upgraded.kb.history("refund-rules", "acme")] == [1, 2, 3]
    assert runs > 0 and upgraded.sql("SELECT count(*) FROM rag_dagster.runs") == [(runs + 1,)]
    assert not upgraded.serves("Not for the knowledge base")
    assert upgraded.kb.verify().violations == []


def test_a_reader_that_was_granted_before_still_reads(upgraded, reader_url):
    tenant_id = upgraded.tenant_id()
    with KnowledgeBase.connect(reader_url(upgraded.url)) as kb:
        assert kb.search("garage", "acme", mode="lexical", as_of="2024-02-01")[0].logical_id == "parking"
        assert len(kb.history("refund-rules", "acme")) == 2
        assert kb.status("acme").tenants["acme"].records["document"] == 3
    with psycopg.connect(reader_url(upgraded.url)) as connection:
        connection.execute("SELECT set_config('app.tenant_id', %s, true)", [str(tenant_id)])
        for table in ("rag_records", "rag_documents", "rag_chunks", "rag_changes"):
            assert connection.execute(f"SELECT DISTINCT tenant_id FROM {table}").fetchall() == [(tenant_id,)]


@only_release_1
def test_a_hosts_default_grants_are_taken_back_and_deliberate_ones_stay(upgraded, admin_url):
    for role in ("anon", "loader"):
        create_role(admin_url, role)
    administer(
        upgraded.url,
        *default_grants("anon, reader", in_every_schema=False),
        "CREATE TABLE rag_feedback ()",
        "GRANT ALL ON ALL TABLES IN SCHEMA public TO anon, reader",
        "GRANT ALL ON FUNCTION rag_search TO anon",
        "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO loader",
        "GRANT SELECT, INSERT ON rag_chunks TO loader",
    )
    assert upgraded.kb.records("acme")

    assert {name for name, _ in privileges(upgraded, "anon")} == {"rag_feedback"}
    assert privileges(upgraded, "loader") >= {("rag_chunks", "SELECT"), ("rag_chunks", "INSERT")}
    held = privileges(upgraded, "reader")
    assert {privilege for name, privilege in held if name == "rag_chunks"} == {"SELECT"}
    assert ("rag.tenants", "SELECT") not in held  # only some of its columns


@only_release_1
def test_the_feed_starts_with_the_present(upgraded):
    feed = {(event.logical_id, event.version, event.change) for event in upgraded.kb.changes("acme")}
    assert feed == {(record.logical_id, record.version, "added") for record in upgraded.kb.records("acme")}
