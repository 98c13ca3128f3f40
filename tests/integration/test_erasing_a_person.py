"""`erase --containing`, judged by a real dump of the database."""

import re
import subprocess

import pytest

from rag_assets import RagAssetsError
from rag_assets.plugins import Document
from rag_assets.store.embedded import programs
from rag_assets.upkeep.spellings import pattern_of
from tests.support.project import DOCS, FILLER

STAFF = {
    "name": "staff",
    "kind": "table",
    "path": "staff.csv",
    "entity_type": "p",
    "key": "id",
    "embed": True,
}


def dumped(project, word="okonkwo"):
    """The tables in whose dump the word occurs, as text or as bytes."""
    dump = subprocess.check_output(
        [programs.postgres_bin() / "pg_dump", "--data-only", project.url], text=True
    )
    spellings = "|".join([word, *(case.encode().hex() for case in (word, word.title()))])
    tables = re.findall(r"^COPY (\S+) (.*?)^\\\.$", dump, re.MULTILINE | re.DOTALL)
    assert tables
    return sorted(name for name, rows in tables if re.search(spellings, rows, re.IGNORECASE))


def test_a_dump_holds_the_name_nowhere_once_the_sources_are_mended(project):
    project.tenant(
        "acme",
        DOCS | {"access_from": "readers"},
        STAFF | {"hidden_columns": ["kin"], "edges": [{"relation": "KNOWS", "to": "p_{friend}"}]},
        {"name": "notes", "kind": "documents", "push": True},
        {"name": "teams", "kind": "groups", "push": True},
        {"name": "secret", "kind": "documents", "path": "secret", "access": ["hr", "user:okonkwo"]},
        mentions=True,
    )
    files = {
        "docs/title.md": "---\ntitle: By Ada OKONKWO\n---\nPlain.",
        "docs/metadata.md": "---\nauthors: {okonkwo: true}\n---\nPlain too.",
        "docs/tags.md": "---\ntags: [okonkwo]\n---\nTagged.",
        "docs/listed.md": "---\nreaders: ['user:okonkwo']\n---\nListed.",
        "docs/mention.md": "Ask Ada Okonkwo, or see [the page](okonkwo.md).",
        "docs/okonkwo.md": "A page that is named for someone.",
        "docs/okonkwo-moved.md": "---\nid: moved\n---\nA page that will move.",
        "secret/pay.md": "Pay rises in May.",
    }
    for path, text in files.items():
        project.write(path, text)
    project.write(
        "staff.csv", "id,name,kin,friend\n1,Ada Okonkwo,,\n2,Bo,Okonkwo,okonkwo\nokonkwo,Cy,,\n4,Di,,\n"
    )
    project.kb.put("notes", [Document("call.md", "Call Okonkwo."), Document("on-okonkwo.md", "A note.")])
    project.kb.put("teams", [{"group": "hr", "member": "user:okonkwo"}])
    project.sync(at="2020-01-01")
    found = project.kb.erase(containing="okonkwo", dry_run=True)
    assert found.versions == []
    assert {"title", "metadata", "tags", "listed", "moved", "pay", "p_2", "call", "user:okonkwo"} < set(
        found.present
    )

    for name in ("title", "metadata", "tags", "listed", "mention"):
        project.write(f"docs/{name}.md", f"---\nreaders: ['*']\n---\nMended {name}.")
    project.write("secret/pay.md", "Pay rises in June.")
    project.sync(at="2020-06-01")
    (project.folder / "docs/okonkwo.md").unlink()
    (project.folder / "docs/okonkwo-moved.md").rename(project.folder / "docs/moved.md")
    project.write("staff.csv", "id,name,kin,friend\n1,Someone,,\n2,Bo,,\n4,Di,,\n")
    project.kb.put("notes", [Document("call.md", "Call the desk.")])
    project.kb.delete("notes", ["on-okonkwo.md"])
    project.kb.delete("teams", [{"group": "hr", "member": "user:okonkwo"}])
    project.config["tenants"]["acme"]["sources"][-1]["access"] = ["hr"]
    project.configure()
    project.sync(at="2021-01-01", allow_mass_delete=True)
    project.sql("""INSERT INTO rag.ocr_pages SELECT tenant_id, 'a', 'Okonkwo' FROM rag.tenants""")
    project.sql("""UPDATE rag.sources SET cursor = '{"after": "Okonkwo"}' WHERE name = 'docs'""")
    served, before = project.served(), dumped(project)
    assert {"rag.changes", "rag.hidden_values", "rag.inbox", "rag.restrictions", "rag.terms"} < set(before)

    preview = project.json("erase", "--containing", "OKONKWO", "--dry-run")
    assert dumped(project) == before
    erased = project.kb.erase(containing="okonkwo")
    assert preview == {"versions": erased.versions, "present": []} and erased.elsewhere == []
    assert {"doc_title_v1", "doc_okonkwo_v1", "doc_moved_v1", "p_2_v1", "doc_call_v1"} < set(erased.versions)
    assert dumped(project) == []
    assert project.kb.records(kind="edge", as_of="2020-02-01") == []
    assert [version.content for version in project.kb.history("pay")] == [
        "Pay rises in May.",
        "Pay rises in June.",
    ]
    assert project.kb.verify().violations == []
    assert project.sync(full=True).changed == 0
    assert project.served() == served and dumped(project) == []


def test_an_emptied_version_keeps_its_dates_and_the_others_keep_the_passages_they_shared(project):
    for year, owner in enumerate(["nobody", "Okonkwo", "the desk", "Okonkwo", "the bank"], 2020):
        project.write("docs/pay.md", f"# When\n\nOn Fridays.{FILLER}\n\n# Who\n\nRun by {owner}.{FILLER}")
        project.sync(at=f"{year}-01-01")
    before = project.kb.history("pay")
    assert project.kb.erase(containing="okonkwo").versions == ["doc_pay_v2", "doc_pay_v4"]
    after = project.kb.history("pay")
    assert after[::2] == before[::2]
    for old, new in zip(before[1::2], after[1::2], strict=True):
        assert (new.content, new.title, new.change_reason) == ("", None, "erased")
        assert (new.version, new.valid_from, new.valid_to) == (old.version, old.valid_from, old.valid_to)
    for mode in ("lexical", "vector"):
        found = [project.kb.search("Fridays", as_of=f"{year}-06-01", mode=mode) for year in range(2020, 2025)]
        assert [[hit.version for hit in hits if "Fridays" in hit.content] for hits in found] == [
            [1],
            [],
            [3],
            [],
            [5],
        ]
    assert project.kb.revert(5).skipped[0].reason == "Its earlier version was erased."
    assert project.kb.verify().violations == [] and dumped(project) == []


def test_a_past_version_that_is_still_served_goes_at_once_from_every_index(project):
    project.configure(indexes={"small": {"chunking": {"max_tokens": 128}}})
    project.write("docs/pay.md", f"# When\n\nOn Fridays.{FILLER}\n\n# Who\n\nRun by Okonkwo.{FILLER}")
    project.sync()
    project.write("docs/pay.md", f"# When\n\nOn Fridays.{FILLER}\n\n# Who\n\nRun by the desk.{FILLER}")
    project.service.fail(401, times=1)
    project.sync(failing=True)
    assert project.serves("Okonkwo")
    assert project.kb.erase(containing="okonkwo").versions == ["doc_pay_v1"]
    assert dumped(project) == []
    project.sync()
    assert project.served() == project.from_scratch() and project.kb.verify().violations == []


def test_held_changes_and_failures_lose_it_and_what_a_source_still_says_is_named(project):
    project.tenant("acme", DOCS | {"review": "always"}, STAFF | {"valid_from": "since"})
    project.write("docs/pay.md", "Run by the desk.")
    project.write("staff.csv", "id,name,since\n1,Ada,2020-01-01\n2,Bo,2020-01-01\n3,Cy,2020-01-01\n")
    project.sync()
    project.write("docs/pay.md", "Run by Okonkwo.")
    project.write("staff.csv", "id,name,since\n1,Ada,ask Okonkwo\n2,Okonkwo,2999-01-01\n3,Cy,2020-01-01\n")
    project.sync(failing=True)
    assert "rag.failures" in dumped(project)
    assert project.kb.erase(containing="okonkwo").present == ["p_2", "pay"]
    assert dumped(project) == ["rag.waiting"] and project.kb.review() == []
    project.write("staff.csv", "id,name,since\n1,Ada,2020-01-01\n2,Bo,2020-01-01\n3,Cy,2020-01-01\n")
    project.sync(full=True)
    assert dumped(project) == [] and project.serves("the desk")


def test_it_reaches_superseded_versions_and_a_time_line_is_not_loaded_again(project):
    project.tenant("acme", STAFF | {"valid_from": "since", "timeline": True})
    rows = "id,name,since\n1,{},2020-01-01\n1,Okonkwo too,2021-01-01\n1,Cy,2022-01-01\n"
    for name in ("Okonkwo", "Ada"):
        project.write("staff.csv", rows.format(name))
        project.sync()
    erased = project.kb.erase(containing="okonkwo")
    assert (erased.versions, erased.present) == (["p_1_v1", "p_1_v2"], [])
    assert project.kb.revert(2).skipped[0].reason == "Its earlier version was erased."
    project.sync(full=True)
    assert dumped(project) == [] and project.kb.verify().violations == []
    fields = [project.kb.records(as_of=f"{year}-06-01")[0].fields for year in (2020, 2021, 2022)]
    assert [one.get("name") for one in fields] == ["Ada", None, "Cy"]


def test_it_says_where_the_text_stays_and_leaves_other_tenants_alone(project):
    project.tenant("globex", DOCS)
    for owner in ("Okonkwo", "the desk"):
        project.write("docs/pay.md", f"Run by {owner}.")
        project.kb.sync()
    project.sql(
        "INSERT INTO rag_documents (tenant_id, source_uri, content_hash) VALUES (%s, 'okonkwo', '')",
        project.tenant_id(),
    )
    assert project.kb.erase(tenant="acme", containing="okonkwo").elsewhere == [
        "public.rag_documents.source_uri"
    ]
    assert project.kb.history("pay", "globex")[0].content == "Run by Okonkwo."
    assert project.kb.erase(tenant="globex", containing="markdown", dry_run=True).versions == []
    for mistake in ({"containing": " a "}, {}, {"containing": "ab", "logical_id": "pay"}):
        with pytest.raises(RagAssetsError, match="Give"):
            project.kb.erase(tenant="acme", **mistake)


def test_the_text_is_found_however_it_is_written(project):
    pairs = [
        ("STRAUSS", "Strauß", True),
        ("Strauß", "STRAUSS", True),
        ("yılmaz", "YILMAZ", True),
        ("ipek", "İpek", True),
        ("ΟΔΥΣΣΕΥΣ", "οδυσσευς", True),
        ("zoë", "ZOE\u0308", True),
        ("Ada  Okonkwo", "ada\nokonkwo", True),
        ("O'Neil", "O\u2019Neil", True),
        ('"Al" \\ (x)+', 'so "al" \\ (X)+', True),
        ("山田", "山田さん", True),
        ("a.c", "abc", False),
        ("100%", "1000", False),
    ]
    project.sync()
    for text, stored, wanted in pairs:
        found = project.sql(
            'SELECT %s COLLATE "C" ~ %s, rag.quotes(jsonb_build_array(%s::text), %s)',
            *[stored, pattern_of(text)] * 2,
        )
        assert found == [(wanted, wanted)], text


def test_it_names_each_column_in_which_the_text_stays_whatever_its_type(project):
    project.write("docs/pay.md", "Pay rises in May.")
    project.sync()
    project.sql("CREATE TABLE rag.odd (a text, b varchar, c text[], d json, e jsonb, f bytea, g text)")
    values = ("by Zoë", "ZOË", ["x", "zoë"], '{"by": "Zo\\u00eb"}', '{"Zoë": 1}', "Zoë".encode(), "Zo")
    project.sql("INSERT INTO rag.odd VALUES (%s, %s, %s, %s, %s, %s, %s)", *values)
    project.sql("INSERT INTO rag.odd (a, g) VALUES ('Zoë', 'ë')")
    assert project.kb.erase(containing="zoë").elsewhere == [f"rag.odd.{column}" for column in "abcdef"]
