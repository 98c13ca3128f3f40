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


def test_files_that_are_moved_and_edited_in_one_sync_keep_their_history(project):
    texts = {name: " ".join(f"{name}{n}" for n in range(40)) for name in ("leave", "meals", "travel")}
    for name, text in texts.items():
        project.write(f"docs/{name}.md", text)
    project.sync()
    for number, (name, text) in enumerate(texts.items()):
        (project.folder / f"docs/{name}.md").unlink()
        project.write(
            f"docs/hr/{number}.md", "Something else entirely." if name == "travel" else f"Reviewed. {text}"
        )
    report = project.sync()
    assert (report.added, report.changed, report.deleted) == (1, 2, 1)
    assert [version.source_path for version in project.kb.history("meals")] == ["meals.md", "hr/1.md"]


def test_two_sources_swap_ids_in_one_sync(project):
    project.tenant("acme", DOCS, DOCS | {"name": "wiki", "path": "wiki"})
    for first, second in ("xy", "yx"):
        project.write("docs/a.md", f"---\nid: {first}\n---\nFerries.")
        project.write("wiki/b.md", f"---\nid: {second}\n---\nTrams.")
        project.sync(allow_mass_delete=True)
        assert {record.logical_id: record.source for record in project.kb.records()} == {
            first: "docs",
            second: "wiki",
        }
    assert project.kb.verify().violations == [] and project.served() == project.from_scratch()


def test_two_tenants_swap_names_in_one_sync(project):
    ids = ["00000000-0000-4000-8000-00000000000" + digit for digit in "12"]
    for order in (ids, ids[::-1]):
        for name, id in zip(("acme", "globex"), order, strict=True):
            project.tenant(name, DOCS, id=id)
        assert not any(report.failures for report in project.kb.sync().tenants.values())
        assert project.sql("SELECT tenant_id::text FROM rag.tenants ORDER BY name") == [(id,) for id in order]


def test_a_renamed_source_is_told_of_renamed_from_and_then_takes_over(project):
    budgets = {"kind": "table", "path": "budgets.csv", "entity_type": "budget", "key": "id"}
    project.write("budgets.csv", "id,spent\n1,10\n")
    project.tenant("acme", budgets | {"name": "before"})
    project.sync()
    project.tenant("acme", budgets | {"name": "after"})
    assert "renamed_from: before" in project.sync().warnings[0]
    project.kb.remove("acme", source="after")
    project.tenant("acme", budgets | {"name": "after", "renamed_from": "before"})
    for _ in range(2):
        assert project.sync().warnings == []
        assert [(r.logical_id, r.source, r.version) for r in project.kb.records()] == [
            ("budget_1", "after", 1)
        ]


def test_a_row_keeps_its_version_in_another_file_or_beside_a_new_empty_column(project):
    project.tenant(
        "acme", {"name": "rows", "kind": "table", "path": "rows", "entity_type": "row", "key": "id"}
    )
    project.write("rows/old.csv", "id,item\n1,ladder\n")
    project.write("rows/other.csv", "id,item\n2,rope\n3,nail\n")
    project.sync()
    (project.folder / "rows/old.csv").unlink()
    project.write("rows/new.csv", "id,item,note\n1,ladder,\n")
    assert project.sync().changed == 0
    assert [(r.version, r.source_path) for r in project.kb.history("row_1")] == [(1, "new.csv")]

    project.write("rows/README.txt", "These are the orders.")
    project.write("rows/other.csv", "id,item\n2,rope\n")
    report = project.sync(failing=True)
    assert report.deleted == 0 and "Missing records stay open (1)" in report.failures[-1].reason
    (project.folder / "rows/README.txt").unlink()
    assert project.sync().deleted == 1


def test_wiki_links_are_edges_whichever_page_comes_first(project):
    project.write("docs/a.md", "See [[Leave policy|this]], and not `[[Meals]]`.")
    project.write("docs/meals.md", "Meals.")
    project.sync()
    project.write("docs/hr/leave-policy.md", "Leave.")
    project.sync()
    assert [(edge.from_id, edge.to_id) for edge in project.kb.records(kind="edge")] == [
        ("a", "hr/leave-policy")
    ]


def test_skipped_files_are_counted_by_type_with_a_remedy(project):
    for name in ("a.md", "b.xlsx", "c.XLSX", "d.bin"):
        project.write(f"docs/{name}", "Text.")
    skipped = project.sync().skipped_files
    assert [(entry.type, entry.files) for entry in skipped] == [(".xlsx", 2), (".bin", 1)]
    assert (
        "formats: all" in skipped[0].remedy and project.kb.status().tenants["acme"].skipped_files == skipped
    )
