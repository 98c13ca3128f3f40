import pytest

from rag_assets import RagAssetsError
from tests.support.project import DOCS, FILLER


def tables_holding(project, text):
    tables = project.sql(
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname ~ '^(public|rag)'"
    )
    return [name for (name,) in tables if project.sql(f"SELECT FROM {name} t WHERE t::text ~* %s", str(text))]


@pytest.fixture
def private(project):
    project.write("docs/public.md", f"# Shared\n\nEveryone may read this.{FILLER}")
    for year in (2020, 2021):
        file = project.write(
            "docs/private.md",
            f"# Shared\n\nEveryone may read this.{FILLER}\n\n# Own\n\nQuokka {year}.{FILLER}",
        )
        project.sync(at=f"{year}-01-01")
    return file


def test_erasure_leaves_no_trace_even_in_dagsters_tables(project, private):
    with pytest.raises(RagAssetsError, match="still holds"):
        project.kb.erase("private")
    private.write_text("Quokka again.")
    project.run("sync")
    private.unlink()
    project.sync()
    assert tables_holding(project, "quokka")
    assert project.kb.erase("private").model_dump() == {"records": 3, "chunks": 4, "vectors": 3}
    assert tables_holding(project, "quokka") == []
    assert project.found("everyone", mode="vector") == ["public"]
    assert project.kb.verify().violations == []


def test_a_suppressed_record_stays_out_when_edited_or_moved(project, private):
    project.kb.erase("private", suppress=True)
    project.sync(full=True)
    moved = private.rename(private.with_name("moved.md"))
    project.tenant("acme", DOCS | {"tags": ["reread"]})
    project.sync()
    moved.rename(private).write_text("Quokka, edited.")
    project.sync()
    assert tables_holding(project, "quokka") == []


def test_a_suppressed_row_stays_out(project):
    project.tenant(
        "acme",
        {"name": "t", "kind": "table", "path": "t.csv", "entity_type": "p", "key": "id", "embed": True},
    )
    project.write("t.csv", "id,pet\nquokka,1\nvole,2\n")
    project.sync()
    project.kb.erase("p_quokka", suppress=True)
    project.write("t.csv", "id,pet\nquokka,3\nvole,4\n")
    assert project.sync().changed == 1
    # The feed keeps the id, and nothing else, to tell its consumers what to erase.
    assert tables_holding(project, "quokka") == ["rag.changes"]
    assert [event.change for event in project.kb.changes() if event.logical_id == "p_quokka"] == ["erased"]


def test_pruning_drops_closed_versions_and_refuses_their_dates(project, private):
    assert project.kb.prune(before="2021-06-01").model_dump() == {"records": 1, "chunks": 1, "vectors": 1}
    assert tables_holding(project, "quokka 2020") == []
    for ask in (
        lambda: project.kb.records(as_of="2020-06-01"),
        lambda: project.found("own", as_of="2020-06-01"),
    ):
        with pytest.raises(RagAssetsError, match="was pruned"):
            ask()
    private.write_text("Third.")
    project.sync()
    assert [version.version for version in project.kb.history("private")] == [2, 3]
    assert project.found("quokka", mode="lexical", as_of="2021-06-01") == ["private"]
    assert project.kb.verify().violations == []


def test_removing_a_source_or_a_tenant_spares_the_others(project, private):
    project.tenant("other", DOCS, DOCS | {"name": "wiki", "path": "wiki"})
    project.write("wiki/w.md", "Wombat.")
    project.sync("other")
    assert project.kb.remove("other", source="wiki").records == 1
    assert tables_holding(project, "wombat") == []
    tenant_id, before = project.tenant_id(), project.served("other")
    assert project.kb.remove("acme").records == 3
    assert tables_holding(project, tenant_id) == []
    assert project.served("other") == before
    assert project.kb.verify().violations == []
