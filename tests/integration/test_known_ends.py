"""No reader gets a version past an end that is known, though no sync has run. `sync(at=…)` sets the clock back."""

import pytest

from rag_assets import KnowledgeBase
from tests.support.project import DOCS
from tests.support.reading import select_everything

DATED = {"valid_from": "effective", "valid_to": "expires"}
ROWS = {"name": "rows", "kind": "table", "path": "rows.csv", "entity_type": "row", "key": "id"} | DATED
MODES = ["lexical", "vector", "graph"]


def offer(project, text, **dates):
    header = "".join(f"{key}: {value}\n" for key, value in dates.items())
    project.write("docs/offer.md", f"---\n{header}---\nThe offer is {text}. [Terms](terms.md)")


@pytest.fixture(autouse=True)
def terms(project):
    project.tenant("acme", DOCS | DATED)
    project.write("docs/terms.md", "Terms of any offer.")


def shown(kb, **when):
    hits = {hit.logical_id for mode in MODES for hit in kb.search("offer", "acme", mode=mode, **when)}
    records = {record.logical_id for record in kb.records("acme", **when)}
    near = {neighbor.logical_id for neighbor in kb.neighbors("terms", "acme", **when)}
    assert (
        ("offer" in hits) == ("offer" in records) == ("offer_LINKS_TO_terms" in records) == ("offer" in near)
    )
    return "offer" in hits


@pytest.mark.parametrize("end", ["its own", "a waiting change's"])
def test_a_version_is_not_served_past_its_end_and_status_counts_the_lag(project, reader_url, end):
    offer(project, "zqold", **({"expires": "2021-03-01"} if end == "its own" else {}))
    project.sync(at="2021-01-01")
    if end != "its own":
        offer(project, "zqnew", effective="2021-03-01")
        project.sync(at="2021-02-01")
    project.sql("SELECT rag.grant_reader('reader')")
    with KnowledgeBase.connect(reader_url(project.url)) as reader:
        for kb in (project.kb, reader):
            assert [shown(kb, as_of=day) for day in ("2021-02-15", "2021-03-15", None)] == [
                True,
                False,
                False,
            ]
            assert kb.status("acme").tenants["acme"].lag_seconds > 86400
            assert kb.export("acme", kind="chunk", to=project.folder / "chunks.jsonl").rows == 1
            assert kb.history("offer", "acme")[0].valid_to.date().isoformat() == "2021-03-01"
            assert kb.verify("acme").violations == []
    tables = dict(select_everything(reader_url(project.url), project.tenant_id(), []))
    assert len(tables["rag_chunks"]) == len(tables["rag_documents"]) == 1
    project.sync()
    assert project.kb.status().tenants["acme"].lag_seconds == 0 and shown(project.kb) == (end != "its own")


def test_an_end_in_the_future_counts_for_later_dates_until_it_is_withdrawn(project):
    for dates, in_2999 in [
        ({"expires": "2998-01-01"}, False),
        ({}, True),
        ({"effective": "2998-01-01"}, False),
        ({}, True),
    ]:
        offer(project, "on", **dates)
        project.sync()
        assert (shown(project.kb), shown(project.kb, as_of="2999-01-01")) == (True, in_2999)


def test_a_version_expires_while_its_successor_cannot_be_embedded(project):
    offer(project, "zqold", expires="2021-03-01")
    project.sync(at="2021-01-01")
    project.service.fail(401)
    offer(project, "zqnew")
    project.sync(at="2021-02-01", failing=True)
    assert project.found("zqold", mode="lexical") == [] and not project.serves("zqold")
    assert project.found("zqnew", mode="lexical") == ["offer"]


def test_a_record_expires_after_its_source_has_left_the_file(project):
    offer(project, "zqold", expires="2021-03-01")
    project.sync(at="2021-01-01")
    project.tenant("acme", DOCS | {"name": "other", "path": "other"})
    project.write("other/a.md", "Lunch.")
    assert project.sync().deleted == 2 and not project.serves("zqold")
    assert [shown(project.kb, as_of=day) for day in ("2021-02-15", "2021-03-15")] == [True, False]
    assert project.kb.status().tenants["acme"].lag_seconds == 0 and project.kb.verify().violations == []


def test_a_misspelt_date_key_fails_its_record_and_a_missing_date_column_its_file(project):
    project.tenant("acme", DOCS | {"valid_from": "published", "valid_to": "expires"}, ROWS)
    offer(project, "over", expirs="2021-01-01")
    project.write("docs/book.md", "---\npublisher: Otter Press\n---\nA book.")
    project.write("rows.csv", "id,effective,valid until\n1,,2021-01-01\n")
    assert [failure.path for failure in project.sync(failing=True).failures] == ["offer.md", "rows.csv"]
    assert [record.logical_id for record in project.kb.records()] == ["book", "terms"]
