import pytest

from rag_assets import RagAssetsError
from rag_assets.plugins import Document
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


UPLOADS = {"name": "up", "kind": "documents", "push": True, "valid_from": "effective", "valid_to": "expires"}


@pytest.mark.parametrize(
    "state", ["not synced", "waiting", "suppressed and pushed again", "expired and pruned"]
)
def test_what_was_pushed_can_be_erased_though_it_is_no_record(project, state):
    project.tenant("acme", UPLOADS | {"access_from": "readers"})
    project.sync(at="2020-01-01")
    dates = {"waiting": {"effective": "2999-01-01"}, "expired and pruned": {"expires": "2021-01-01"}}.get(
        state, {}
    )
    pushed = Document("cv.md", "Quokka.", metadata={"readers": ["wombat"], **dates})
    project.kb.put("up", pushed)
    if state != "not synced":
        project.sync(at="2020-06-01")
    if "suppressed" in state:
        project.kb.erase("cv", suppress=True)
        project.kb.put("up", pushed)
    if "pruned" in state:
        project.sync()
        project.kb.prune(before="2022-01-01")
    assert tables_holding(project, "51756f6b6b61")  # as bytes
    project.kb.erase("cv")
    assert tables_holding(project, "quokka|51756f6b6b61|wombat") == []
    project.sync(full=True)
    assert project.kb.records() == []


def test_what_is_suppressed_is_not_kept_when_it_is_pushed_again(project):
    rows = {"name": "rows", "kind": "table", "push": True, "entity_type": "p", "key": ["a", "b"]}
    project.tenant("acme", UPLOADS, rows)
    project.sync()
    for is_first in (True, False):
        project.kb.put("up", Document("cv.md", "Quokka."))
        project.kb.put("rows", {"a": 1, "b": 2, "pet": "quokka"})
        for logical_id in ("cv", "p_1_2") if is_first else ():
            project.kb.erase(logical_id, suppress=True)
        project.sync()
    assert tables_holding(project, "quokka|51756f6b6b61") == []


def test_a_first_version_that_waits_in_a_folder_can_be_suppressed(project):
    project.tenant("acme", DOCS | {"valid_from": "effective"})
    project.write("docs/plan.md", "---\neffective: 2999-01-01\n---\nQuokka.")
    project.sync()
    with pytest.raises(RagAssetsError, match="still holds"):
        project.kb.erase("plan")
    project.kb.erase("plan", suppress=True)
    project.write("docs/plan.md", "Quokka, now.")
    project.sync()
    assert tables_holding(project, "quokka") == []


def test_a_dry_run_removes_nothing_and_a_suppression_is_shown_and_lifted(project, private):
    assert project.json("prune", "--before", "2021-06-01", "--dry-run")["records"] == 1
    planned = project.json("erase", "private", "--suppress", "--dry-run")
    assert len(project.kb.history("private")) == 2 and project.kb.records(as_of="2020-06-01")
    assert project.kb.erase("private", suppress=True).model_dump() == planned
    assert "Suppressed in acme: 1." in project.run("status").stdout
    project.run("erase", "private", "--lift")
    assert project.sync().added == 1 and project.kb.status().tenants["acme"].suppressions == 0
    with pytest.raises(RagAssetsError, match="is not suppressed"):
        project.kb.erase("private", lift=True)


def test_an_erased_id_leaves_the_feed_once_every_target_has_been_told(project):
    project.write(
        "sink.py",
        "from pathlib import Path\n\ndef write(batch):\n    Path(__file__).with_name('up').read_text()\n",
    )
    project.configure(targets=[{"name": "sink", "function": "sink:write", "include_restricted": True}])
    people = {
        "name": "t",
        "kind": "table",
        "path": "t.csv",
        "entity_type": "p",
        "key": "id",
        "access_from": "readers",
    }
    project.tenant("acme", people | {"edges": [{"relation": "IN", "to": "team"}], "types": {"age": "number"}})
    up = project.write("up", "")
    for row in ("quokka,1,wombat\n", "quokka,numbat,wombat\n", ""):
        project.write("t.csv", f"id,age,readers\n{row}vole,2,*\n")
        project.sync(failing="numbat" in row)
    up.unlink()
    project.kb.erase("p_quokka")
    assert tables_holding(project, "wombat|numbat") == [] and "quokka" not in str(
        project.kb.viewed_by([]).changes()
    )
    project.kb.prune(before="2020-01-01")
    assert "rag.changes" in tables_holding(project, "quokka")
    up.touch()
    project.sync()
    project.kb.prune(before="2020-01-01")
    assert tables_holding(project, "quokka") == []
    project.write("t.csv", "id,age,readers\nvole,3,*\n")
    assert project.sync().changed == 1 and project.kb.status().tenants["acme"].lag_seconds == 0


def test_a_record_that_was_pruned_whole_keeps_its_list_when_it_returns(project):
    project.tenant("acme", DOCS | {"access_from": "readers"})
    project.write("docs/other.md", "Lunch.")
    for year, readers in [(2018, "hr"), (2019, "it")]:
        file = project.write("docs/a.md", f"---\nreaders: [hr, {readers}]\n---\nIn {year}.")
        project.sync(at=f"{year}-01-01")
    file.unlink()
    project.sync(at="2020-01-01")
    project.kb.prune(before="2021-01-01")
    for text in ("Quokka.", "---\nreaders: '*'\n---\nClean."):
        file.write_text(text)
        project.sync()
    assert [version.content for version in project.kb.viewed_by([]).history("a")] == ["Clean."]


def test_a_page_that_had_only_kept_its_list_is_not_opened_by_a_lifted_suppression(project):
    project.tenant("acme", DOCS | {"access_from": "readers"})
    for header in ("---\nreaders: [hr]\n---\n", ""):
        project.write("docs/a.md", f"{header}Quokka.")
        project.sync()
    project.kb.erase("a", suppress=True)
    project.kb.erase("a", lift=True)
    assert project.sync().warnings and project.kb.records() and project.kb.viewed_by([]).records() == []
