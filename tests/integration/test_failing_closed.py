"""A restriction holds through whatever else goes wrong with its record."""

import shutil

import pytest

from rag_assets.plugins import Document
from tests.support.project import DOCS

LISTED = {"access_from": "readers"}
DATED = {"valid_from": "effective"}
ROWS = {"name": "rows", "kind": "table", "path": "rows.csv", "entity_type": "row", "key": "id"} | LISTED
FRAGILE = """
def check(record):
    if "five" in str(record):
        raise ValueError("not a number")
    return record
"""


def seen_by(project, *principals):
    return [record.logical_id for record in project.kb.viewed_by(principals).records("acme")]


@pytest.mark.parametrize(
    ("settings", "rows", "seen_by_hr"),
    [
        ({"types": {"n": "number"}}, "1,five,hr\n", ["row_1"]),
        ({}, "1,5,hr\n1,6,hr\n", ["row_1"]),
        ({}, "1,5,\n1,6,hr\n", []),
        ({"transforms": ["steps:check"]}, "1,five,hr\n", []),
    ],
)
def test_a_row_is_restricted_by_an_edit_that_fails(project, settings, rows, seen_by_hr):
    project.write("steps.py", FRAGILE)
    project.tenant("acme", ROWS | settings)
    project.write("rows.csv", "id,n,readers\n1,5,\n")
    project.sync()
    assert seen_by(project) == ["row_1"]
    project.write("rows.csv", f"id,n,readers\n{rows}")
    project.sync(failing=True)
    assert (seen_by(project), seen_by(project, "hr")) == ([], seen_by_hr)
    project.write("rows.csv", "id,n,readers\n1,5,\n")
    project.sync()
    assert seen_by(project) == ["row_1"]


def test_a_document_is_hidden_by_an_edit_that_its_transform_fails_on(project):
    project.write("steps.py", FRAGILE)
    project.tenant("acme", DOCS | LISTED | {"transforms": ["steps:check"]})
    for name in "ab":
        project.write(f"docs/{name}.md", f"Level 5 of {name}.")
    project.sync()
    project.write("docs/a.md", "---\nreaders: [hr]\n---\nLevel five.")
    project.write("docs/b.md", "Still open, at level five.")
    project.sync(failing=True)
    assert seen_by(project) == ["b"]


@pytest.mark.parametrize("restricted_by", ["a failing edit", "the settings"])
def test_a_waiting_change_does_not_undo_a_later_restriction(project, restricted_by):
    project.tenant("acme", DOCS | LISTED | DATED)
    project.write("docs/old.md", "First.")
    project.sync(at="2020-01-01")
    for name in ("old", "new"):
        project.write(f"docs/{name}.md", f"---\neffective: 2020-06-01\n---\nThe {name} one.")
    project.sync(at="2020-02-01")
    if restricted_by == "the settings":
        project.tenant("acme", DOCS | LISTED | DATED | {"access": ["hr"]})
        shutil.rmtree(project.folder / "docs")
    else:
        for name in ("old", "new"):
            project.write(f"docs/{name}.md", "---\nreaders: [hr]\neffective: soon\n---\nLater.")
    for day in ("2020-03-01", "2020-07-01"):
        project.sync(at=day, failing=True)
        assert seen_by(project) == []
    assert seen_by(project, "hr") == ["new", "old"]


def test_another_source_cannot_open_a_restricted_record_by_naming_its_id(project):
    project.tenant(
        "acme", DOCS | {"access": ["hr"]}, {"name": "up", "kind": "documents", "push": True} | LISTED
    )
    project.write("docs/other.md", "Lunch.")
    salaries = project.write("docs/salaries.md", "Band four.")
    project.sync()
    salaries.unlink()
    project.sync()
    project.kb.put("up", Document("x.md", "Hello.", id="salaries"))
    assert "same access list" in project.sync(failing=True).failures[0].reason
    assert project.kb.viewed_by([]).history("salaries") == []
    project.kb.put("up", Document("x.md", "Hello.", id="salaries", metadata={"readers": ["hr"]}))
    project.sync()
    assert len(project.kb.viewed_by(["hr"]).history("salaries")) == 2
