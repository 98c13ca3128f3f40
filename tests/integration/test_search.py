import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from rag_assets import RagAssetsError, UsageError
from tests.support.embedding_service import embed
from tests.support.project import DOCS, FILLER

MODES = ["lexical", "vector", "hybrid"]


def load(project, **texts):
    for name, text in texts.items():
        project.write(f"docs/{name}.md", text)
    project.sync()


def test_keyword_scores_are_bm25_and_follow_each_publish(project):
    load(project, a="otter otter heron", b="heron", c="heron vole", gone="otter")
    (project.folder / "docs/gone.md").unlink()
    project.sync()
    lengths = dict(project.sql("SELECT logical_id, token_count FROM rag_chunks"))

    def term(holders, count):
        norm = 1 - 0.75 + 0.75 * lengths["a"] / (sum(lengths.values()) / 3)
        return math.log(1 + (3 - holders + 0.5) / (holders + 0.5)) * count * 2.2 / (count + 1.2 * norm)

    hits = project.kb.search("otters or a heron?", mode="lexical")
    assert [hit.logical_id for hit in hits] == ["a", "b", "c"]
    assert hits[0].score == pytest.approx(term(1, 2) + term(3, 1))


@pytest.mark.parametrize(
    ("language", "text", "decoy", "queries"),
    [
        ("english", "The pumps were failing.", "Nothing here.", ["pump fails", "PUMP"]),
        (
            "portuguese",
            "As informações sobre férias.",
            "Outro texto.",
            ["informação", "informacoes", "ferias", "informacao"],
        ),
        ("portuguese", "Pedido de ferias.", "Outro texto.", ["férias"]),
        ("english", "员工每年享有带薪年假。", "公司食堂中午开放。", ["年假", "带薪年假有几天"]),
        ("english", "パスワードは毎月変更します。", "食堂は正午に開きます。", ["パスワード", "変更"]),
        (
            "english",
            "It stops with ERR-4012.",
            "ERR-4013 is an err after 4012 tries.",
            ["ERR-4012", "err-4012"],
        ),
        ("english", "Raise `max_wal_size` a bit.", "The max size of a wal.", ["max_wal_size"]),
    ],
)
def test_keywords_are_found_as_people_type_them(project, language, text, decoy, queries):
    project.tenant("acme", DOCS, language=language)
    load(project, wanted=text, decoy=decoy)
    assert {query: project.found(query, mode="lexical")[:1] for query in queries} == {
        q: ["wanted"] for q in queries
    }


def test_a_change_of_language_reindexes_without_embedding(project):
    load(project, a="Os trabalhadores cantavam.")
    assert project.found("cantar", mode="lexical") == []
    project.tenant("acme", DOCS, language="Portuguese")
    assert project.sync().embedded_texts == 0
    assert project.found("cantar", mode="lexical") == ["a"]
    assert project.kb.verify().violations == []


@pytest.mark.parametrize("mode", MODES)
def test_a_past_search_answers_from_the_versions_and_tags_valid_then(project, mode):
    for year, days, tag in [(2020, 90, "draft"), (2021, 90, "final"), (2022, 30, "final")]:
        project.write("docs/keys.md", f"---\ntags: [{tag}]\n---\n# Keys\n\nKeys rotate every {days} days.")
        project.sync(at=f"{year}-01-01")

    def cited(**options):
        return [
            (hit.version, hit.content[-8:-6]) for hit in project.kb.search("rotate", mode=mode, **options)
        ]

    assert [cited(as_of=f"{year}-01-01") for year in range(2019, 2023)] == [
        [],
        [(1, "90")],
        [(2, "90")],
        [(3, "30")],
    ]
    assert (cited(tags=["draft"]), cited(tags=["draft"], as_of="2020-05-01")) == ([], [(1, "90")])


@pytest.mark.parametrize("mode", MODES)
def test_filters_apply_before_the_cut(project, mode):
    project.tenant("acme", DOCS, DOCS | {"name": "wiki", "path": "wiki", "tags": ["rare"]})
    project.write("docs/near.md", "\n\n".join(f"# Refund {n}\n\n{'refund ' * 40}" for n in range(300)))
    for n in range(4):
        project.write(
            f"wiki/far{n}.md", f"---\nyear: 2024\nteams: [a, b]\n---\nA refund, and {'other ' * 9}{n}."
        )
    project.sync()
    for options in [{"tags": ["rare"]}, {"sources": ["wiki"]}, {"where": {"year": "2024", "teams": "b"}}]:
        assert [name[:3] for name in project.found("refund", mode=mode, k=3, **options)] == ["far"] * 3
    assert project.found("refund", mode=mode, where={'year") || ("': 1}) == []


def test_a_filter_can_mix_a_documents_keys_with_a_chunks_and_many_records_can_pass(project):
    table = {
        "name": "rows",
        "kind": "table",
        "path": "t.csv",
        "entity_type": "row",
        "key": "id",
        "embed": True,
    }
    project.tenant("acme", DOCS, table)
    project.write("t.csv", "id,note\n" + "".join(f"{n},refund\n" for n in range(2100)))
    load(
        project,
        **{
            site: f"---\nsite: {site}\nsection: HR\n---\n# One\n\nrefund{FILLER}\n\n## Two\n\nrefund{FILLER}"
            for site in "ab"
        },
    )
    for as_of in (None, "2999-01-01"):
        (hit,) = project.kb.search(
            "refund", where={"site": "b", "section": "HR", "heading": "Two"}, as_of=as_of
        )
        assert (hit.logical_id, hit.metadata["heading"]) == ("b", "Two")
        assert len(project.found("refund", sources=["rows"], k=5000, as_of=as_of)) == 2100


def test_a_past_search_looks_beyond_the_chunks_that_are_nearest_today(project):
    for year, name, word in [(2020, "old", "refund policy"), (2021, "new", "refund")]:
        project.write(
            f"docs/{name}.md", "\n\n".join(f"# {word} {n}\n\n{f'{word} ' * 30}" for n in range(750))
        )
        project.sync(at=f"{year}-01-01")
    assert project.found("refund", mode="vector", as_of="2020-06-01") == ["old"] * 8


def test_sql_gives_the_same_hits(project):
    load(project, a="Refunds need approval.", b="Approval takes a day.", c="Lunch is at noon.")
    vector = str(embed(["approval of refunds"], "small", 64)[0].tolist())
    rows = project.sql(
        "SELECT chunk_id, score FROM rag_search(%s, 'approval of refunds', %s, 3, NULL)",
        project.tenant_id(),
        vector,
    )
    assert rows == [(hit.chunk_id, hit.score) for hit in project.kb.search("approval of refunds", k=3)]


def test_odd_queries_never_reach_sql_as_anything_but_text(project):
    load(project, a="Refunds need approval.")
    odd = [
        "",
        "  ",
        "the of",
        "'",
        '"a" & !b | (c:*',
        "\\",
        "a\0b",
        "\ud800",
        "%s",
        "x" * 9000,
        "a'b/c'd.e",
        "😀",
    ]
    for mode in MODES:
        assert all(project.found(query, mode=mode) in ([], ["a"]) for query in odd)
        assert project.found("refunds", mode=mode, where={"a\0": "b\0"}) == []
    with pytest.raises(UsageError, match="longer than"):
        project.found("word " * 200_000)


def test_hybrid_answers_by_keywords_when_the_service_is_down(project, caplog):
    load(project, a="Refunds need approval.")
    project.service.fail(503)
    assert project.found("refunds") == ["a"]
    assert "by keywords alone" in caplog.text
    with pytest.raises(RagAssetsError, match="503"):
        project.found("refunds", mode="vector")


def test_searches_from_many_threads_keep_to_their_tenants(project):
    project.tenant("other", DOCS | {"path": "other"})
    project.write("other/theirs.md", "Refunds are free.")
    load(project, ours="Refunds need approval.")
    project.sync("other")
    with ThreadPoolExecutor(16) as threads:
        found = list(threads.map(lambda tenant: project.found("refunds", tenant), ["acme", "other"] * 40))
    assert found == [["ours"], ["theirs"]] * 40


def test_eval_scores_each_mode(project):
    load(project, a="otter otter", b="otter and a heron too", c="vole")
    cases = [{"query": "otter", "relevant": ["b.md"]}, {"query": "vole", "relevant": ["c", "lost.md"]}]
    evaluation = project.kb.eval(project.write("q.jsonl", "\n".join(map(json.dumps, cases))))
    second = 1 / math.log2(3)
    assert evaluation.modes["lexical"].model_dump() == pytest.approx(
        {"ndcg": (second + 1 / (1 + second)) / 2, "recall": 0.75, "mrr": 0.75}
    )
    assert (list(evaluation.modes), evaluation.unknown_documents) == ([*MODES, "graph"], ["lost.md"])
