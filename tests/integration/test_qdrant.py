"""A Qdrant collection that others use too, or that is in strict mode."""

from contextlib import closing

import pytest
from qdrant_client import QdrantClient, models

from tests.support.project import DOCS, Project
from tests.support.qdrant import strict_qdrant


@pytest.fixture
def server(project):
    limits = {"max_query_limit": 2, "upsert_max_batchsize": 3, "condition_max_size": 2}
    with strict_qdrant(**limits) as (server, target):
        for word in ("Ferries", "Trams", "Buses", "Barges"):
            project.write(f"docs/{word.lower()}.md", word)
        project.tenant("acme", DOCS | {"access_from": "readers"})
        project.configure(targets=[target])
        yield server


def texts(client, **wanted):
    points, _ = client.scroll("kb", models.Filter(**wanted), limit=1000)
    return sorted(point.payload["content"] for point in points)


def create(client, size, **payload):
    client.create_collection("kb", models.VectorParams(size=size, distance="Cosine"))
    if payload:
        client.upsert("kb", [models.PointStruct(id=1, vector=[1.0] * size, payload=payload)])


def test_two_projects_with_one_tenant_id_keep_each_others_points(project, new_database, tmp_path):
    target = {"name": "vectors", "kind": "qdrant", "path": str(tmp_path / "qdrant"), "collection": "kb"}

    def held():
        with closing(QdrantClient(path=target["path"])) as client:
            return texts(client)

    with closing(Project(tmp_path / "other", new_database(), project.service)) as other:
        for each, text in ((other, "Theirs"), (project, "Ours")):
            each.write("docs/a.md", text)
            each.configure(targets=[target])
            warnings = each.sync().warnings
        assert project.tenant_id() == other.tenant_id() and held() == ["Ours", "Theirs"]
        assert len(warnings) == 1 and "rag_database" in warnings[0] and project.sync().warnings == warnings

        project.write("docs/a.md", "Ours again")
        project.sync(full=True)
        assert held() == ["Ours again", "Theirs"] and project.kb.verify().violations == []
        project.configure(embedding={"dimensions": 32})
        assert "Name another `collection`" in project.sync(failing=True).failures[0].reason
        project.kb.remove("acme")
        assert held() == ["Theirs"] and other.kb.verify().violations == []


def test_a_strict_collection_that_exists_follows_every_change_and_keeps_other_points(project, server):
    theirs = {"tenant_id": str(project.tenant_id()), "logical_id": "trams", "content": "Theirs"}
    create(server.client, 64, **theirs)
    server.busy = 2
    project.sync()
    assert texts(server.client) == ["Barges", "Buses", "Ferries", "Theirs", "Trams"]
    for word in ("Ferries", "Trams", "Buses"):
        project.write(f"docs/{word.lower()}.md", f"Night {word}")
    project.sync(full=True)
    project.kb.erase("trams", suppress=True)
    assert texts(server.client) == ["Barges", "Night Buses", "Night Ferries", "Theirs"]
    assert project.kb.verify().violations == []
    project.kb.remove("acme")
    assert texts(server.client) == ["Theirs"]


def test_only_a_collection_of_our_own_is_made_anew_for_another_size(project, server):
    create(server.client, 2)
    assert "Name another `collection`" in project.sync(failing=True).failures[0].reason
    assert server.client.get_collection("kb").config.params.vectors.size == 2 and not server.indexes

    server.client.delete_collection("kb")
    project.configure(embedding={"dimensions": 16})
    server.is_full = True
    project.sync(failing=True)
    assert texts(server.client) == []
    server.is_full = False
    for size in (32, 48):
        project.configure(embedding={"dimensions": size})
        project.sync()
        assert server.client.get_collection("kb").config.params.vectors.size == size
        assert len(texts(server.client)) == 4


def test_a_refusal_gives_the_servers_reason_and_holds_back_no_restriction(project, server):
    project.sync()
    server.is_full = True
    project.write("docs/cabs.md", "Cabs")
    project.write("docs/trams.md", "---\nreaders: [hr]\n---\nTrams")
    (failure,) = project.sync(failing=True).failures
    assert "HTTP 400: Max points count limit of 3 reached" in failure.reason
    assert texts(server.client) == ["Barges", "Buses", "Ferries"]


def test_a_filter_for_open_points_does_not_find_one_that_nobody_may_read(project, server):
    project.tenant("acme", DOCS | {"access": []})
    project.configure(targets=[project.config["targets"][0] | {"include_restricted": True}])
    project.sync()
    assert len(texts(server.client)) == 4
    assert texts(server.client, must=[{"is_empty": {"key": "principals"}}]) == []


def test_a_row_whose_points_are_too_large_for_one_request_is_sent(project):
    notes = " ".join(f"Note {number} is about the gate." for number in range(7500))
    project.write("gates.csv", f"id,notes\n1,{notes}\n")
    gates = {"name": "gates", "kind": "table", "path": "gates.csv", "entity_type": "gate", "key": "id"}
    project.tenant("acme", gates | {"embed": True, "settle": 0})
    with strict_qdrant() as (server, target):
        project.configure(targets=[target])
        project.sync()
    points, _ = server.client.scroll("kb", limit=1000)
    assert len(points) == len(project.sql("SELECT FROM rag_chunks"))
    assert sum(len(str(point.payload)) for point in points[:200]) > 32 * 1024 * 1024
