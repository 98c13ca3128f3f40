"""A tenant's HNSW index, built here on fewer chunks than usual."""

import random

import numpy as np
import psycopg

from tests.support.embedding_service import embed
from tests.support.project import administer, with_parts

NOTICE = "This notice is the property of the company."
# As an application writes it for plain pgvector.
PLAIN_QUERY = """
    SELECT c.id, c.content, d.title, c.metadata ->> 'page', c.embedding <=> %(probe)s AS distance
    FROM rag_chunks c JOIN rag_documents d ON d.id = c.document_id
    WHERE c.tenant_id = %(tenant)s AND c.embedding IS NOT NULL
    ORDER BY c.embedding <=> %(probe)s LIMIT 8"""
INDEXES = "SELECT indexname, indexdef ~ 'halfvec' FROM pg_indexes WHERE indexdef ~ 'hnsw' ORDER BY 2"


def build_index(project):
    project.sql("SELECT rag.build_vector_index(rag.partition_of(%s), 1000)", project.tenant_id())


def asks_the_index(project, text):
    probe = str(embed([text], "small", 64)[0].tolist())
    return project.sql(
        "SELECT rag.ask_index(rag.partition_of(%s)::regclass, %s, 20) IS NOT NULL",
        project.tenant_id(),
        probe,
    )[0][0]


def test_a_crowd_of_equal_vectors_hides_no_chunk(project):
    chance = random.Random(0)
    texts = [" ".join(f"w{chance.randrange(5000)}" for _ in range(8)) for _ in range(2500)]
    project.tenant(
        "acme",
        {"name": "t", "kind": "table", "path": "t.csv", "entity_type": "t", "key": "id", "template": "{text}"}
        | {"embed": True},
    )
    project.write("t.csv", "id,text\n" + "".join(f"{n},{t}\n" for n, t in enumerate(texts + [NOTICE] * 900)))
    project.sync()
    build_index(project)
    vectors = embed([*texts, NOTICE], "small", 64)
    for text in texts[:20]:
        query = f"{text} {NOTICE}"
        probe = embed([query], "small", 64)[0]
        best = np.max(vectors @ probe / np.linalg.norm(vectors, axis=1)) / np.linalg.norm(probe)
        assert 1 - project.kb.search(query, mode="vector")[0].distance >= best - 1e-3
    assert not asks_the_index(project, NOTICE)
    assert any(asks_the_index(project, text) for text in texts[:20])


def test_a_filter_on_chunks_gives_the_nearest_that_pass_however_few_they_are(project):
    chance = random.Random(0)
    for page in range(60):
        words = (" ".join(f"w{chance.randrange(300)}" for _ in range(60)) for _ in range(50))
        parts = (f"# Part {min(part.bit_length(), 6)}\n\n{text}" for part, text in enumerate(words))
        project.write(f"docs/{page}.md", "\n\n".join(parts))
    project.sync()
    build_index(project)
    for heading in ("Part 0", "Part 2", "Part 6"):
        where = {"heading": heading}
        every = project.kb.search("w1 w2 w3", mode="vector", k=3000, where=where)
        assert project.kb.search("w1 w2 w3", mode="vector", k=5, where=where) == every[:5]
        mixed = project.kb.search("w1 w2 w3", k=10, where=where)
        assert [hit.metadata["heading"] for hit in mixed] == [heading] * 10


def test_hidden_chunks_near_a_query_do_not_move_a_viewers_scores(project):
    chance, scores = random.Random(0), []
    table = {"name": "t", "kind": "table", "path": "t.csv", "entity_type": "t", "key": "id"}
    project.tenant("acme", table | {"template": "{text}", "embed": True, "access_from": "team"})

    def words(count):
        return " ".join(f"w{chance.randrange(5000)}" for _ in range(count))

    rows = [(words(8), "staff") for _ in range(2100)]
    hidden = [(f"otter heron {words(chance.randrange(1, 12))}", "board") for _ in range(1100)]
    for texts in (rows, rows + hidden):
        project.write("t.csv", "id,text,team\n" + "".join(f"{n},{t},{w}\n" for n, (t, w) in enumerate(texts)))
        project.sync()
        if scores:
            build_index(project)
        scores.append([hit.score for hit in project.kb.viewed_by(["staff"]).search("otter heron")])
    assert scores[0] == scores[1]


def test_a_plain_query_uses_the_index_that_replaces_one_at_half_precision(project, reader_url, monkeypatch):
    monkeypatch.setattr("rag_assets.sync.stages.search_index.INDEXED_FROM_CHUNKS", 1000)
    table = {"name": "t", "kind": "table", "path": "t.csv", "entity_type": "t", "key": "id"}
    project.tenant("acme", table | {"template": "{text}", "embed": True})
    project.write("t.csv", "id,text\n" + "".join(f"{n},w{n} w{n % 7}\n" for n in range(2000)))
    project.sync()
    ((partition,),) = project.sql("SELECT rag.partition_of(%s)", tenant := project.tenant_id())
    project.sql(
        f"CREATE INDEX ON {partition} USING hnsw ((embedding::halfvec(64)) halfvec_cosine_ops) WITH (ef_construction = 32)"
    )
    project.run("db", "grant-reader", "reader")
    given = {"tenant": tenant, "probe": str(embed(["w12 w5"], "small", 64)[0].tolist())}

    with psycopg.connect(reader_url(project.url), options="-csearch_path=public,extensions") as reader:
        reader.execute("SELECT set_config('app.tenant_id', %s, false)", [str(tenant)])
        # Its transaction stays open, and the sync neither waits for it nor ends it.
        assert reader.execute(PLAIN_QUERY, given).fetchone()[-1] < 1e-6
        project.sync()
        (plain, is_half), _ = project.sql(INDEXES)
        reader.commit()
        plan = reader.execute(f"EXPLAIN {PLAIN_QUERY}", given).fetchall()
        assert not is_half and f"Index Scan using {plain} " in str(plan)
        assert reader.execute(PLAIN_QUERY, given).fetchone()[-1] < 1e-6
    project.sync()
    assert project.sql(INDEXES) == [(plain, False)]


def test_the_index_is_built_by_one_process_where_shared_memory_is_short(project, admin_url):
    project.write("docs/a.md", "Gates.")
    project.sync()
    administer(
        with_parts(admin_url, database=project.url.split("/")[-1]),
        """CREATE FUNCTION public.small_shm() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
               IF current_setting('max_parallel_maintenance_workers') <> '0' THEN RAISE disk_full; END IF;
           END $$""",
        "CREATE EVENT TRIGGER small_shm ON ddl_command_start EXECUTE FUNCTION public.small_shm()",
    )
    build_index(project)
    assert project.sql("SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%hnsw%'") == [(1,)]
