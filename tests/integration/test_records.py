import csv
import json
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import openpyxl
import pandas as pd
import pytest

from rag_assets import RagAssetsError
from tests.support.project import DOCS, administer, with_parts

BUDGETS = {"name": "budgets", "kind": "table", "path": "b.csv", "entity_type": "budget", "key": ["team", "q"]}
ORG = {"name": "org", "kind": "graph", "path": "org.jsonl"}


def fields(project, **options):
    return {r.logical_id: r.fields for r in project.kb.records(kind="structured", **options)}


def graph(project, *edges, nodes=""):
    items = [{"record_type": "node", "logical_id": name, "labels": ["Stop"]} for name in nodes]
    items += [
        {"record_type": "edge", "from_id": a, "relation": relation, "to_id": b} for a, relation, b in edges
    ]
    project.write("org.jsonl", "\n".join(map(json.dumps, items)))


def near(project, start, **options):
    return {found.logical_id: found.depth for found in project.kb.neighbors(start, **options)}


def test_rows_change_leave_and_return_and_only_changed_rows_are_written(project):
    project.tenant("acme", BUDGETS)
    for year, rows in enumerate(["a,1,10\nb,1,20", "a,1,15\nb,1,20", "b,1,20", "a,1,15\nb,1,20"], 2020):
        project.write("b.csv", f"team,q,sum\n{rows}\n")
        project.sync(at=f"{year}-01-01")
    assert [(v.record_id, v.change_reason) for v in project.kb.history("budget_a_1")] == [
        ("budget_a_1_v1", "added"),
        ("budget_a_1_v2", "changed"),
        ("budget_a_1_v3", "returned"),
    ]
    assert len(project.kb.history("budget_b_1")) == 1
    assert list(fields(project, as_of="2022-07-01")) == ["budget_b_1"]
    (change,) = project.kb.diff(start="2020-07-01")
    assert change.model_dump()["fields"] == {"sum": {"before": 10, "after": 15}}
    assert [c.change for c in project.kb.diff(start="2021-07-01", end="2022-07-01")] == ["deleted"]
    assert project.kb.diff(start="2021-07-01") == []


def test_a_table_saved_in_another_spelling_makes_no_version(project):
    project.tenant("acme", BUDGETS)
    project.write("b.csv", "team,q,sum\na,1,10.5\nb,1,20\n")
    project.sync()
    project.write("b.csv", "\ufeffBudgets\r\n\r\nTEAM;Q;Sum\r\nb;1;20\r\n;;\r\na;1;10,50\r\n")
    assert project.sync().unchanged == 2


def test_a_bad_row_is_reported_and_stays_open_while_the_rest_loads(project):
    project.tenant("acme", BUDGETS)
    project.write("b.csv", "team,q,sum\na,1,10\nb,1,20\nc,1,30\nd,1,40\n")
    project.sync()
    project.write("b.csv", "team,q,sum\na,1,11\na,1,12\nb,1,21,9\nc,1,31\nc,1,31\n,1,5\n")
    reasons = sorted(failure.reason[:7] for failure in project.sync(failing=True).failures)
    assert reasons == ["Line 3:", "Line 4:", "Line 7:"]
    assert {name[7]: row["sum"] for name, row in fields(project).items()} == {"a": 10, "b": 20, "c": 31}


def test_a_missing_key_column_closes_nothing(project):
    project.tenant("acme", BUDGETS)
    project.write("b.csv", "team,q,sum\na,1,10\n")
    project.sync()
    project.write("b.csv", "squad,q,sum\nb,1,10\n")
    assert "team" in project.sync(failing=True, allow_mass_delete=True).failures[0].reason
    assert list(fields(project)) == ["budget_a_1"]


def test_keys_that_spell_the_same_id_stay_apart(project):
    project.tenant("acme", BUDGETS)
    project.write("b.csv", "team,q,sum\na_b,c,1\na,b_c,2\n")
    assert project.sync().added == 2
    before = fields(project)
    project.write("b.csv", "team,q,sum\na,b_c,2\na_b,c,1\n")
    project.sync()
    assert fields(project) == before


def test_embedded_rows_are_searchable_and_their_columns_make_edges(project):
    options = {
        "embed": True,
        "template": "Team {team} may spend {sum}.",
        "edges": [{"relation": "OF", "to": "{team}"}],
    }
    project.tenant("acme", BUDGETS | options, ORG)
    graph(project, nodes="ab")
    project.write("b.csv", "team,q,sum\na,1,10\nb,1,20\n")
    project.sync(at="2020-01-01")
    (hit,) = project.kb.search("spend", where={"sum": 20}, expand=True)
    assert (hit.content, [found.logical_id for found in hit.neighbors]) == ("Team b may spend 20.", ["b"])
    assert list(project.served()) == ["budgets#budget_a_1", "budgets#budget_b_1"]

    project.write("b.csv", "team,q,sum\na,1,10\n")
    project.sync()
    assert (near(project, "b"), near(project, "b", as_of="2021-01-01")) == ({}, {"budget_b_1": 1})
    project.tenant("acme", BUDGETS, ORG)
    project.sync()
    assert (project.served(), near(project, "a")) == ({}, {})
    assert project.kb.verify().violations == []


def test_a_query_that_fails_midway_closes_nothing_and_hides_its_password(project, new_database):
    url = new_database("template0")
    query = "SELECT n AS id, 100 / (n - (SELECT bad FROM fault)) * 0 AS zero FROM generate_series(1, 30000) n"
    source = {"name": "ops", "kind": "table", "url": url, "query": query, "entity_type": "item", "key": "id"}
    administer(url, "CREATE TABLE fault AS SELECT 0 AS bad")
    project.tenant("acme", source)
    assert project.sync().added == 30000
    administer(url, "UPDATE fault SET bad = 29000")
    assert "division by zero" in project.sync(failing=True).failures[0].reason
    project.tenant("acme", source | {"url": with_parts(url, password="wrong-sesame")})
    printed = project.run("sync", "--direct", exits=1)
    assert "sesame" not in printed.stderr + printed.stdout and urlsplit(url).password not in printed.stderr
    assert project.kb.status().tenants["acme"].records == {"structured": 30000}


def test_a_sqlite_query_is_versioned(project):
    source = {"name": "ops", "kind": "table", "url": "sqlite:///ops.db", "query": "SELECT * FROM t"}
    project.tenant("acme", source | {"entity_type": "item", "key": "id"})
    with closing(sqlite3.connect(project.folder / "ops.db", isolation_level=None)) as ops:
        ops.executescript("CREATE TABLE t (id, state); INSERT INTO t VALUES (1, 'open'), (2, 'open')")
        project.sync()
        ops.execute("UPDATE t SET state = 'done' WHERE id = 2")
    report = project.sync()
    assert (report.changed, report.unchanged) == (1, 1)


def test_neighbors_follow_direction_relation_and_time_through_a_cycle(project):
    project.tenant("acme", ORG)
    ring = [("a", "ROAD", "b"), ("b", "ROAD", "c"), ("c", "ROAD", "a")]
    graph(project, *ring, ("c", "RAIL", "d"), nodes="abcd")
    project.sync(at="2020-01-01")
    assert near(project, "a", depth=1000) == {"b": 1, "c": 1, "d": 2}
    assert near(project, "a", depth=3, direction="out") == {"b": 1, "c": 2, "d": 3}
    assert near(project, "a", depth=3, direction="in", relation="ROAD") == {"c": 1, "b": 2}
    graph(project, *ring, nodes="abcd")
    project.sync()
    assert (near(project, "d"), near(project, "d", as_of="2021-01-01")) == ({}, {"c": 1})


def test_a_link_is_an_edge_that_follows_a_move_dangles_and_closes(project):
    project.write("docs/a.md", "See [b](b.md#top).")
    target = project.write("docs/b.md", "Here.")
    project.sync()
    assert near(project, "a", relation="LINKS_TO") == {"b": 1}
    target = target.rename(target.with_name("c.md"))
    project.write("docs/a.md", "See [b](c.md).")
    project.sync()
    assert [r.version for r in project.kb.records(kind="edge")] == [1]
    target.unlink()
    project.sync()
    assert project.kb.status().tenants["acme"].dangling_edges == 1
    project.write("docs/a.md", "See nothing.")
    project.sync()
    assert project.kb.records(kind="edge") == []


def test_a_documents_diff_is_a_patch_and_its_chunks_keep_their_lineage(project):
    project.write("docs/a.md", "# Limits\n\nRefunds stop at 100.")
    project.sync(at="2020-01-01")
    (old,) = project.kb.search("refunds")
    project.write("docs/a.md", "# Limits\n\nRefunds stop at 250.")
    project.sync()
    (new,) = project.kb.search("refunds")
    assert project.kb.diff("a", start="2021-01-01")[0].patch.endswith(
        "-Refunds stop at 100.\n+Refunds stop at 250."
    )
    closed, served = project.kb.lineage(old.chunk_id), project.kb.lineage(new.chunk_id)
    assert (closed.record_id, served.record_id) == ("doc_a_v1", "doc_a_v2")
    assert (closed.parser.partition("/")[0], closed.embed_model) == ("markdown", "small")
    assert closed.published_at < closed.unpublished_at == served.published_at and not served.unpublished_at
    assert closed.run_id != served.run_id and closed.source_checksum != served.source_checksum
    project.tenant("other", DOCS)
    project.sync("other")
    with pytest.raises(RagAssetsError, match="no chunk"):
        project.kb.lineage(new.chunk_id, "other")


def test_exports_hold_every_version_and_no_formula(project):
    project.tenant("acme", BUDGETS)
    for note in ("fine", "=1+1"):
        project.write("b.csv", f"team,q,note\na,1,{note}\n")
        project.sync()
    for name in ("out.csv", "out.jsonl", "out.parquet"):
        assert project.kb.export(kind="structured", to=project.folder / name, all_versions=True).rows == 2
    assert list(pd.read_parquet(project.folder / "out.parquet")["version"]) == [1, 2]
    with (project.folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert "'=1+1" in list(csv.reader(file))[2]


def test_an_exported_graph_loads_back_unchanged(project):
    project.tenant("acme", ORG)
    graph(project, ("a", "ROAD", "b"), nodes="ab")
    project.sync()
    assert project.kb.export(kind="graph", to=project.folder / "neo4j").rows == 3
    project.tenant("copy", ORG | {"path": "neo4j"})
    project.sync("copy")
    original, copy = (
        {(r.logical_id, r.checksum) for r in project.kb.records(name)} for name in ("acme", "copy")
    )
    assert original == copy


def test_a_table_that_pandas_saves_in_other_ways_makes_no_version(project):
    frame = pd.DataFrame({"team": [1, 2], "q": "a", "day": pd.to_datetime(["2024-03-04", "2024-05-06"])})
    frame.to_csv(project.folder / "b.csv", index=False)
    frame.to_excel(project.folder / "b.xlsx", index=False)
    frame.astype({"team": float}).to_csv(project.folder / "floats.csv", index=False)
    for path in ("b.csv", "b.xlsx", "floats.csv"):
        project.tenant("acme", BUDGETS | {"path": path})
        project.sync()
    assert [record.record_id for record in project.kb.records()] == ["budget_1_a_v1", "budget_2_a_v1"]


def test_a_workbooks_number_keeps_the_zeros_that_it_shows(project):
    workbook = openpyxl.Workbook()
    for row in (["team", "q", "zip"], ["a", "1", 1234], ["b", "1", 54321]):
        workbook.active.append(row)
    workbook.active["C2"].number_format = workbook.active["C3"].number_format = "00000"
    workbook.save(project.folder / "b.xlsx")
    project.tenant("acme", BUDGETS | {"path": "b.xlsx"})
    project.sync()
    assert [row["zip"] for row in fields(project).values()] == ["01234", "54321"]


def test_dropping_a_column_that_edges_need_fails_the_file_and_closes_nothing(project):
    project.tenant("acme", BUDGETS | {"edges": [{"relation": "AT", "to": "{site}"}]})
    project.write("b.csv", "team,q,site\na,1,lyon\n")
    project.sync()
    project.write("b.csv", "team,q\na,1\n")
    assert "no column 'site'" in project.sync(failing=True).failures[0].reason
    assert [record.version for record in project.kb.records()] == [1, 1]
