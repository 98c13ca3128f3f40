import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest

from rag_assets import KnowledgeBase, UsageError
from tests.support.project import DOCS, with_parts
from tests.support.servers import pgbouncer

READABLE = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind IN ('r', 'p', 'v') AND relnamespace::regnamespace::text IN ('public', 'rag')
      AND has_table_privilege(oid, 'SELECT')"""


@pytest.fixture
def reader_url(project):
    project.tenant("other", DOCS | {"path": "other"})
    project.write("other/broken.pdf", "narwhal")
    for edition in ("first", "second"):
        project.write("docs/ours.md", f"The {edition} code is walrus.")
        project.write("other/theirs.md", f"The {edition} code is narwhal.")
        project.kb.sync()
    project.run("db", "grant-reader", "reader")
    return with_parts(project.url, user="reader")


def visible(url, tenant_id):
    with psycopg.connect(url) as reader:
        if tenant_id is not None:
            reader.execute("SELECT set_config('app.tenant_id', %s, true)", [str(tenant_id)])
        tables = [name for (name,) in reader.execute(READABLE)]
        return " ".join(row for name in tables for (row,) in reader.execute(f"SELECT t::text FROM {name} t"))


def test_a_reader_sees_its_tenant_and_with_none_set_nothing(project, reader_url):
    seen = visible(reader_url, project.tenant_id())
    assert "walrus" in seen and "narwhal" not in seen and str(project.tenant_id("other")) not in seen
    assert visible(reader_url, None) == visible(reader_url, "") == ""


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT rag_search(%(other)s, 'code')",
        "DELETE FROM rag_chunks",
        "UPDATE rag.records SET content = ''",
        "SELECT rag.drop_chunk_table(rag.partition_of(%(other)s, 1))",
        "SELECT * FROM rag.served_1_shared",
        "SELECT * FROM rag.discovery",
        "SELECT * FROM rag.inbox",
        "SELECT content FROM rag.waiting",
        "SELECT unreported FROM rag.tenants",
        "SELECT * FROM rag.restrictions",
        "SELECT * FROM rag_policy.hidden_records",
    ],
)
def test_a_reader_can_neither_write_nor_go_round_the_policy(project, reader_url, statement):
    with psycopg.connect(reader_url) as reader, pytest.raises(psycopg.errors.InsufficientPrivilege):
        reader.execute("SELECT set_config('app.tenant_id', %s, true)", [str(project.tenant_id())])
        reader.execute(statement, {"other": project.tenant_id("other")})


def test_an_application_reads_through_a_transaction_pooler(project, reader_url):
    with pgbouncer(reader_url, {"reader": urlsplit(reader_url).password}) as port:
        pooled = with_parts(reader_url, port=port)
        with KnowledgeBase.connect(pooled) as app, ThreadPoolExecutor(8) as threads:

            def read(tenant):
                return [item.logical_id for item in app.search("code", tenant) + app.records(tenant)]

            assert list(threads.map(read, ["acme", "other"] * 30)) == [["ours"] * 2, ["theirs"] * 2] * 30
            assert app.search("code", project.tenant_id())[0].logical_id == "ours"
            assert app.status("acme").tenants["acme"].records == {"document": 1}
            with pytest.raises(UsageError, match="only reads"):
                app.erase("ours", "acme")
        assert visible(pooled, None) == ""


def test_an_application_never_imports_dagster(reader_url):
    program = """
import sys, rag_assets
with rag_assets.KnowledgeBase.connect(sys.argv[1]) as kb:
    print(kb.search("code", "acme")[0].logical_id, "dagster" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program, reader_url], text=True) == "ours False\n"


@pytest.mark.parametrize(("role", "cause"), [("keeper", "does not confine"), ("nobody; --", "no role")])
def test_only_a_role_that_the_policy_confines_is_granted(project, role, cause):
    assert cause in project.run("db", "grant-reader", role, exits=1).stderr
