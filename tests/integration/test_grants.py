import shutil

import pytest

from rag_assets import KnowledgeBase
from rag_assets.store import migrations
from tests.support.grants import create_role, default_grants, privileges
from tests.support.project import administer


@pytest.fixture
def host(project, new_database, admin_url):
    """A project on a database that has no schema yet."""
    create_role(admin_url, "anon")
    project.url = new_database("with_vector")
    project.configure(database_url=project.url)
    project.write("docs/a.md", "Refunds. See [b](b.md).")
    project.write("docs/b.md", "Lunch.")
    return project


@pytest.mark.parametrize(
    ("roles", "everywhere"), [("anon, reader", False), ("anon, reader", True), ("PUBLIC", True)]
)
def test_a_hosts_default_grants_open_nothing(host, reader_url, roles, everywhere):
    administer(host.url, *default_grants(roles, everywhere))
    host.sync()
    assert privileges(host, "anon") == privileges(host, "reader") == set()

    host.sql("SELECT rag.grant_reader('reader')")
    assert {privilege for _, privilege in privileges(host, "reader")} == {"SELECT", "EXECUTE", "USAGE"}
    with KnowledgeBase.connect(reader_url(host.url)) as app:
        assert app.search("refunds", "acme", expand=True)[0].neighbors[0].logical_id == "b"


def test_a_later_migration_is_closed_too_and_keeps_what_was_granted_on_purpose(host, tmp_path, monkeypatch):
    administer(host.url, *default_grants("anon", in_every_schema=False))
    host.sync()
    host.sql("GRANT SELECT, INSERT ON rag_chunks TO anon; SELECT rag.grant_reader('reader')")
    host.sql("REVOKE SELECT ON rag_changes FROM reader")
    shutil.copytree(migrations.BUNDLED / "sql/migrations", tmp_path / "sql/migrations")
    (tmp_path / "sql/migrations/9999_later.sql").write_text(
        "CREATE VIEW public.rag_later AS SELECT 1;"
        "CREATE FUNCTION public.rag_count() RETURNS int LANGUAGE sql SECURITY DEFINER RETURN 1"
    )
    monkeypatch.setattr(migrations, "BUNDLED", tmp_path)
    host.sync()
    assert host.sql("SELECT * FROM rag_later") == [(1,)]
    assert privileges(host, "anon") == {("rag_chunks", "SELECT"), ("rag_chunks", "INSERT")}
    assert ("rag_changes", "SELECT") in privileges(host, "reader")
