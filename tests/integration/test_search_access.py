"""Search for one viewer, and from what was known at a time."""

import pytest

from rag_assets import KnowledgeBase
from tests.support.project import DOCS, FILLER

MODES = ["lexical", "vector", "hybrid", "graph"]
GUARDED = DOCS | {"access_from": "readers"}


def restricted(readers, text):
    return f"---\nreaders: [{readers}]\n---\n{text}"


def test_a_viewer_gets_the_hits_and_scores_of_a_tenant_without_the_hidden_records(project, reader_url):
    project.tenant("acme", GUARDED)
    project.tenant("twin", DOCS | {"path": "twin"})
    for year, secret in [
        (2020, "# Merger\n\nThe merger with otter is off. [Plan](plan.md)"),
        (2021, restricted("board", "# Merger\n\nThe merger with heron is on. [Plan](plan.md)")),
    ]:
        project.write("docs/secret.md", secret)
        for folder in ("docs", "twin"):
            project.write(f"{folder}/news.md", f"No merger in {year}. [Plan](plan.md) [More](secret.md)")
            project.write(f"{folder}/plan.md", restricted("staff", "Plant trees for the otter."))
            project.write(f"{folder}/pond.md", "A heron and an otter.")
        project.kb.sync(at=f"{year}-01-01")
    project.sql("SELECT rag.grant_reader('reader')")

    def scores(viewer, tenant, **options):
        return {
            hit.logical_id: (hit.score, hit.via) for hit in viewer.search("heron merger", tenant, **options)
        }

    with KnowledgeBase.connect(reader_url(project.url)) as application:
        for mode in MODES:
            for when in [{}, {"as_of": "2020-06-01"}, {"known_at": "2999-01-01"}]:
                expected = scores(project.kb, "twin", mode=mode, **when)
                for kb in (project.kb, application):
                    assert scores(kb.viewed_by(["staff"]), "acme", mode=mode, **when) == expected
                assert "secret" in scores(application.viewed_by(["board"]), "acme", mode=mode, **when)
                assert scores(application, "acme", mode=mode, **when).keys() == {"news", "pond"}


@pytest.mark.parametrize("visible", [4, 2100])
def test_k_hits_come_back_however_many_better_ones_are_hidden(project, visible):
    table = {"name": "t", "kind": "table", "path": "t.csv", "entity_type": "t", "key": "id", "embed": True}
    project.tenant("acme", table, GUARDED)
    project.write("t.csv", "id,note\n" + "".join(f"{n},a refund or so\n" for n in range(visible)))
    project.write(
        "docs/a.md", restricted("hr", "\n\n".join(f"# Refund\n\n{'refund ' * 40}" for _ in range(300)))
    )
    project.sync()
    project.sql("SELECT rag.build_vector_index(rag.partition_of(%s), 1000)", project.tenant_id())
    for mode in MODES:
        assert project.found("refund", mode=mode, k=4) == ["a"] * 4
        assert [hit.source for hit in project.kb.viewed_by([]).search("refund", mode=mode, k=4)] == ["t"] * 4


def test_the_counts_of_restricted_terms_follow_every_change_and_leave_with_their_records(project):
    project.tenant("acme", GUARDED)

    def counts():
        return project.sql(
            """SELECT principals, term, served, closed FROM rag.restricted_terms
               FULL JOIN rag.access_lists USING (tenant_id, list_id) ORDER BY 1, 2"""
        )

    for text, expected in [
        ("Otter.", []),
        (restricted("hr", "Heron."), [(["hr"], "heron", 1, 0), (["hr"], "otter", 0, 1)]),
        (restricted("it", "Heron."), [(["it"], "heron", 1, 0), (["it"], "otter", 0, 1)]),
    ]:
        project.write("docs/a.md", text)
        project.sync()
        assert counts() == expected
    project.sql("UPDATE rag.restricted_terms SET served = 5")
    assert "restricted records" in project.kb.verify().violations[0].problem
    project.sync(full=True)
    assert (counts(), project.kb.verify().violations) == (expected, [])
    project.kb.erase("a", suppress=True)
    assert counts() == []
    project.write("docs/b.md", restricted("hr", "Vole."))
    project.sync()
    assert counts()
    project.kb.remove("acme")
    assert counts() == []


def test_known_at_ignores_what_was_backdated_later(project):
    project.tenant("acme", DOCS | {"valid_from": "effective"})
    times = []
    for day, euros in [("2020-01-01", 40), ("2020-03-01", 45)]:
        text = f"# Meals\n\nMeals are repaid.{FILLER}\n\n# Limit\n\n{FILLER} Up to {euros}"
        project.write("docs/meals.md", f"---\neffective: {day}\n---\n{text}")
        project.sync()
        times += project.sql("SELECT now()")[0]
    for mode in MODES:

        def cited(mode=mode, **when):
            hits = project.kb.search("meals", mode=mode, context=1, **when)
            return [(hit.version, hit.context[-2:], hit.valid_to is None) for hit in hits]

        assert cited(as_of="2020-06-01") == cited(known_at=times[1]) == [(2, "45", True)] * 2
        assert cited(as_of="2020-06-01", known_at=times[0]) == [(1, "40", True)] * 2
        assert cited(as_of="2020-02-01", known_at=times[1]) == [(1, "40", False)] * 2
        assert cited(known_at="2020-06-01") == []
