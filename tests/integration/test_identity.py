"""Which record a file, node or edge is, when paths and written ids change hands."""

import pytest

from tests.support.project import DOCS

WIKI = DOCS | {"name": "wiki", "path": "wiki"}
GRAPH = {"name": "graph", "kind": "graph", "path": "graph"}


def with_id(logical_id, text):
    return f"---\nid: {logical_id}\n---\n{text}\n"


def move(project, old, new):
    (project.folder / old).rename(project.folder / new)


def places(project):
    return {r.logical_id: f"{r.source}/{r.source_path}" for r in project.kb.records(kind="document")}


def test_a_path_can_be_used_again_and_again_after_its_file_moved_on(project):
    for n in range(4):
        project.write("docs/draft.md", f"Text {n}.")
        project.sync()
        move(project, "docs/draft.md", f"docs/final{n}.md")
        project.sync()
    assert sorted(places(project).values()) == [f"docs/final{n}.md" for n in range(4)]


def test_a_written_id_passes_to_another_file(project):
    project.write("docs/a.md", with_id("x", "One."))
    project.sync()
    project.write("docs/a.md", "One.")
    project.write("docs/b.md", with_id("x", "Two."))
    project.sync()
    assert places(project) == {"a": "docs/a.md", "x": "docs/b.md"}


def test_a_written_id_passes_between_sources_and_kinds_in_one_sync(project):
    project.tenant("acme", DOCS, WIKI, GRAPH)
    project.write("graph/nodes.csv", "~id\nnode\nsteady\n")
    project.write("wiki/steady.md", with_id("kept", "Steady."))
    project.write("wiki/page.md", with_id("page", "Page."))
    project.sync()
    project.write("graph/nodes.csv", "~id\nsteady\n")
    project.write("docs/was-node.md", with_id("node", "Now a document."))
    move(project, "wiki/page.md", "docs/page.md")
    project.sync()
    assert places(project) == {"kept": "wiki/steady.md", "node": "docs/was-node.md", "page": "docs/page.md"}
    assert project.kb.status().tenants["acme"].lag_seconds == 0


def test_an_edge_that_is_given_its_derived_id_stays_that_edge(project):
    project.tenant("acme", GRAPH)
    for edges in ("~from,~to,~label\na,b,R\n", "~id,~from,~to,~label\na_R_b,a,b,R\n"):
        project.write("graph/edges.csv", edges)
        project.sync()
    assert [record.logical_id for record in project.kb.records()] == ["a_R_b"]


def test_removing_a_source_frees_its_ids(project):
    project.write("docs/a.md", with_id("x", "One."))
    project.sync()
    project.tenant("acme", DOCS | {"name": "renamed"})
    project.sync(failing=True)
    project.kb.remove("acme", source="docs")
    project.sync()
    assert places(project) == {"x": "renamed/a.md"}


def test_a_refused_mass_deletion_holds_back_a_move_onto_a_missing_files_path(project):
    files = [project.write(f"docs/{n}.md", with_id(f"id{n}", f"Text {n}.")) for n in range(12)]
    project.sync()
    for file in files[:8]:
        file.unlink()
    move(project, "docs/8.md", "docs/0.md")
    project.sync(failing=True)
    assert project.kb.verify().violations == []
    project.sync(allow_mass_delete=True)
    assert places(project)["id8"] == "docs/0.md" and project.served() == project.from_scratch()


def test_a_source_that_changes_kind_is_refused_and_still_served(project):
    project.write("docs/a.md", "Still here.")
    project.sync()
    project.tenant(
        "acme", {"name": "docs", "kind": "table", "path": "t.csv", "entity_type": "t", "key": "id"}
    )
    assert "another name" in project.sync(failing=True).failures[0].reason
    assert project.serves("Still here.")


@pytest.mark.parametrize("rival", ["same path", "same text"])
def test_suppressing_a_record_closes_no_other(project, rival):
    project.write("docs/a.md", with_id("old", "Text."))
    project.sync()
    if rival == "same path":
        project.write("docs/a.md", with_id("new", "Other text."))
    else:
        project.write("docs/b.md", with_id("new", "Text."))
    project.sync(allow_mass_delete=True)
    project.kb.erase("old", suppress=True)
    project.tenant("acme", DOCS | {"tags": ["reread"]})
    project.sync()
    assert list(places(project)) == ["new"]
