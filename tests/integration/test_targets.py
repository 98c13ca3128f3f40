"""Targets follow the feed: a user's function, and Qdrant through its own client. Neo4j is in tests/extras."""

import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest
from qdrant_client import QdrantClient, models

from rag_assets import RagAssetsError
from tests.support.crashes import crashing
from tests.support.project import DOCS

MIRROR = """
batches, down = [], False

def write(batch, label):
    if down:
        raise OSError("password=hunter2")
    batches.append(batch)
"""
FUNCTION = {"name": "audit", "function": "mirror:write", "options": {"label": "x"}}
QDRANT = {"name": "vectors", "kind": "qdrant", "path": "qdrant", "collection": "kb"}


@pytest.fixture(autouse=True)
def two_tenants(project):
    project.write("mirror.py", MIRROR)
    project.write("docs/a.md", "Ferries. See [trams](b.md).")
    project.write("docs/b.md", "Trams.")
    project.write("other/a.md", "Barges.")
    project.tenant("acme", DOCS | {"access_from": "readers"})
    project.tenant("globex", DOCS | {"path": "other"})


def mirrored(tenant="acme"):
    """What a consumer holds after every batch: each record's version, and its chunks' texts."""
    records, chunks = {}, {}
    for batch in sys.modules["mirror"].batches:
        if batch.tenant == tenant:
            records, chunks = ({}, {}) if batch.reset else (records | batch.records, chunks | batch.chunks)
    return {
        id: (record.version, [chunk.content for chunk in chunks.get(id, [])])
        for id, record in records.items()
        if record
    }


def qdrant(project):
    return closing(QdrantClient(path=str(project.folder / "qdrant")))


def assert_qdrant_is_in_step(project):
    with qdrant(project) as client:
        points, _ = client.scroll("kb", limit=100, with_vectors=True)
    held = [
        (str(p.id), p.payload["tenant_id"], p.payload["logical_id"], p.payload["content"], len(p.vector))
        for p in points
    ]
    served = "SELECT id::text, tenant_id::text, logical_id, content, vector_dims(embedding) FROM rag_chunks"
    assert sorted(held) == sorted(project.sql(served))
    assert project.kb.verify().violations == []


def test_a_new_target_gets_everything_with_no_embedding_and_an_outage_holds_back_nothing(project):
    project.kb.sync()
    project.configure(targets=[FUNCTION, QDRANT])
    assert [report.embedded_texts for report in project.kb.sync().tenants.values()] == [0, 0]
    assert mirrored().keys() == {"a", "b", "a_LINKS_TO_b"} and mirrored("globex") == {"a": (1, ["Barges."])}

    sys.modules["mirror"].down = True
    project.write("docs/b.md", "Night trams.")
    (failure,) = project.sync(failing=True).failures
    assert "The target audit failed" in failure.reason and "hunter2" not in failure.reason
    assert project.serves("Night")
    assert_qdrant_is_in_step(project)
    sys.modules["mirror"].down = False
    project.sync()
    assert mirrored()["b"] == (2, ["Night trams."])


def test_a_restricted_record_and_its_edges_go_only_where_they_are_wanted(project):
    project.configure(targets=[FUNCTION])
    project.write("docs/secret.md", "---\nreaders: [hr]\n---\nBonuses.")
    project.sync()
    project.write("docs/secret.md", "---\nreaders: [hr]\n---\nLarger bonuses.")
    project.write("docs/b.md", "---\nreaders: [hr]\n---\nTrams.")
    project.sync()
    assert mirrored().keys() == {"a"} and "secret" not in repr(sys.modules["mirror"].batches)
    project.write("docs/b.md", '---\nreaders: ["*"]\n---\nTrams.')
    project.sync()
    assert mirrored().keys() == {"a", "b", "a_LINKS_TO_b"}
    project.configure(targets=[FUNCTION | {"include_restricted": True}])
    project.sync()
    assert mirrored()["secret"] == (2, ["Larger bonuses."])


def test_qdrant_follows_late_vectors_new_chunks_a_new_model_erasure_and_removal(project):
    project.configure(targets=[QDRANT])
    project.kb.sync()
    project.service.fail(401)
    project.write("docs/b.md", "# Trams\n\n" + "They run all night. " * 30)
    project.sync(failing=True)
    assert_qdrant_is_in_step(project)
    project.service.heal()
    for settings in ({}, {"chunking": {"max_tokens": 40}}, {"embedding": {"dimensions": 32}}):
        project.configure(**settings)
        project.kb.sync()
        assert_qdrant_is_in_step(project)
    project.kb.erase("b", "acme", suppress=True)
    assert_qdrant_is_in_step(project)
    project.kb.remove("globex")
    assert_qdrant_is_in_step(project)


def test_verify_finds_what_someone_changed_in_the_target_and_a_full_sync_mends_it(project):
    project.configure(targets=[QDRANT])
    project.kb.sync()
    with qdrant(project) as client:
        client.delete(
            "kb", [id for (id,) in project.sql("SELECT id::text FROM rag_chunks WHERE logical_id = 'b'")]
        )
    assert [(v.tenant, v.check, v.logical_id) for v in project.kb.verify().violations] == [
        ("acme", "target vectors", "b")
    ]
    project.sync(full=True)
    assert_qdrant_is_in_step(project)


def test_someone_elses_collection_is_never_dropped(project):
    with qdrant(project) as client:
        client.create_collection("kb", models.VectorParams(size=2, distance="Cosine"))
        client.upsert("kb", [models.PointStruct(id=1, vector=[1, 0], payload={})])
    project.configure(targets=[QDRANT])
    assert "Name another `collection`" in project.sync(failing=True).failures[0].reason
    with qdrant(project) as client:
        assert client.count("kb").count == 1


def test_no_change_is_missed_wherever_a_sync_is_killed(project):
    project.configure(targets=[FUNCTION])
    project.sync()
    for round, steps in enumerate(range(60, 1000, 12), 2):
        project.write("docs/b.md", f"Trams, edition {round}.")
        with crashing(steps) as crash:
            project.kb.sync("acme")
        project.sync()
        assert mirrored()["b"] == (round, [f"Trams, edition {round}."])
        if not crash.fired_in:
            break
    assert round > 5


def test_a_tenant_is_not_removed_while_a_target_would_keep_its_data(project):
    project.configure(targets=[FUNCTION])
    project.sync()
    sys.modules["mirror"].down = True
    for _ in range(2):
        with pytest.raises(RagAssetsError, match="was not removed"):
            project.kb.remove("acme")
    assert project.serves("Trams")


def test_a_pruned_edge_does_not_name_its_restricted_end(project):
    for text in ("See [trams](b.md).", "No link."):
        project.write("docs/layoffs.md", f"---\nreaders: [hr]\n---\n{text}")
        project.sync()
    project.kb.prune("acme", before=datetime.now(UTC))
    project.configure(targets=[FUNCTION])
    project.sync()
    told = {event.logical_id for batch in sys.modules["mirror"].batches for event in batch.changes}
    assert told == {"a", "b", "a_LINKS_TO_b"}
