"""The Neo4j target, through the official driver."""

from contextlib import closing

import pytest
from neo4j import GraphDatabase

from tests.support.bolt import bolt_server
from tests.support.project import DOCS, Project
from tests.support.servers import free_port

ORG = {"name": "org", "kind": "graph", "path": "org.yaml", "access_from": "readers"}
GRAPH = """
nodes:
- {logical_id: ops, labels: [Team], properties: {name: Ops, size: 4, rota: {monday: ada}}}
- {logical_id: api, labels: [Service], properties: {name: API}}
edges:
- {from_id: ops, relation: "OWNS` x", to_id: api, properties: {since: 2020}}
- {from_id: ops, relation: USES, to_id: elsewhere}
"""


@pytest.fixture(scope="module")
def target():
    with bolt_server() as settings:
        yield settings


def ask(target, statement, **parameters):
    with GraphDatabase.driver(target["url"], auth=(target["user"], target["password"])) as driver:
        return driver.execute_query(statement, parameters, database_=target["database"]).records


@pytest.fixture(autouse=True)
def empty_graph(target):
    ask(target, "MATCH (n) DETACH DELETE n")


def held(project, target, tenant="acme"):
    """The tenant's nodes, with their labels and properties, and its relationships."""
    tenant_id = tenant if "-" in tenant else str(project.tenant_id(tenant))
    of_tenant = "MATCH (n:RagRecord {tenant_id: $id})"
    nodes = ask(target, f"{of_tenant} RETURN n.logical_id, labels(n), properties(n)", id=tenant_id)
    edges = ask(target, f"{of_tenant}-[r]->(b) RETURN n.logical_id, type(r), b.logical_id", id=tenant_id)
    return {id: (set(labels) - {"RagRecord"}, values) for id, labels, values in nodes}, sorted(
        map(tuple, edges)
    )


def test_it_follows_edits_restrictions_an_outage_erasure_and_removal(project, target):
    project.write("org.yaml", GRAPH)
    project.write("docs/a.md", "# Ferries\n\nSee [trams](b.md).")
    project.write("docs/b.md", "Trams.")
    project.tenant("acme", DOCS, ORG)
    project.tenant("globex", DOCS)
    project.configure(targets=[target])
    project.sync(), project.sync("globex")
    nodes, edges = held(project, target)
    assert edges == [("a", "LINKS_TO", "b"), ("ops", "OWNS_ x", "api"), ("ops", "USES", "elsewhere")]
    assert nodes["ops"][0] == {"Team"} and nodes["a"][1]["title"] == "Ferries"
    assert (nodes["ops"][1]["size"], nodes["ops"][1]["rota"]) == (4, '{"monday":"ada"}')
    neighbour = held(project, target, "globex")

    project.write(
        "org.yaml",
        GRAPH.replace("[Team]", "[Guild]").replace("size: 4, ", "").replace("name: API", "readers: [hr]"),
    )
    project.sync()
    nodes, edges = held(project, target)
    assert nodes["ops"][0] == {"Guild"} and "size" not in nodes["ops"][1]
    assert "api" not in nodes and len(edges) == 2

    project.kb.erase("b", "acme", suppress=True)
    nodes, edges = held(project, target)
    assert (nodes.keys(), edges) == ({"a", "ops", "elsewhere"}, [("ops", "USES", "elsewhere")])
    assert project.kb.verify().violations == [] and held(project, target, "globex") == neighbour

    project.configure(targets=[target | {"url": f"bolt://127.0.0.1:{free_port()}"}])
    project.write("docs/c.md", "Buses.")
    (failure,) = project.sync(failing=True).failures
    assert project.serves("Buses") and target["password"] not in failure.reason
    project.configure(targets=[target])
    project.sync()
    assert "c" in held(project, target)[0] and project.kb.verify().violations == []

    tenant_id = str(project.tenant_id())
    project.kb.remove("acme")
    assert held(project, target, tenant_id) == ({}, []) and held(project, target, "globex") == neighbour


def test_what_another_project_or_a_user_wrote_is_kept(project, target, new_database, tmp_path):
    def titles():
        return sorted(title for (title,) in ask(target, "MATCH (n) WHERE n.title IS NOT NULL RETURN n.title"))

    def relations():
        return sorted(relation for (relation,) in ask(target, "MATCH ()-[r]->() RETURN type(r)"))

    with closing(Project(tmp_path / "other", new_database(), project.service)) as other:
        for each, title in ((other, "Theirs"), (project, "Ours")):
            each.write("docs/a.md", f"# {title}\n\nSee [b](b.md).")
            each.write("docs/b.md", f"# {title} too")
            each.configure(targets=[target])
            warnings = each.sync().warnings
        assert titles() == ["Ours", "Ours too", "Theirs", "Theirs too"] and "rag_database" in warnings[0]

        ask(target, "MATCH (n:RagRecord {title: 'Ours'}) CREATE (:Person {title: 'Reader'})-[:LIKES]->(n)")
        project.configure(targets=[target | {"version": "2"}])
        project.sync(full=True)
        assert len(titles()) == 5 and relations() == ["LIKES", "LINKS_TO", "LINKS_TO"]
        assert project.kb.verify().violations == []
        project.kb.remove("acme")
        assert (titles(), relations()) == (["Reader", "Theirs", "Theirs too"], ["LIKES", "LINKS_TO"])
        assert other.kb.verify().violations == []


def test_a_records_field_with_one_of_our_names_is_kept_beside_ours(project, target):
    ours = [
        "tenant_id",
        "logical_id",
        "rag_key",
        "rag_database",
        "rag_version",
        "rag_source",
        "rag_principals",
    ]
    names = [*ours, "record_rag_key"]
    project.write(
        "flats.csv", ",".join(["id", *names]) + "\n" + ",".join(["1", *(f"own {n}" for n in names)])
    )
    flats = {"name": "flats", "kind": "table", "path": "flats.csv", "entity_type": "flat", "key": "id"}
    project.tenant("acme", flats | {"settle": 0})
    project.configure(targets=[target])
    project.sync()
    _, properties = held(project, target)[0]["flat_1"]
    own = {name: value for name, value in properties.items() if str(value).startswith("own ")}
    assert sorted(own.values()) == sorted(f"own {name}" for name in names) and own.keys().isdisjoint(ours)
    assert (own["record_tenant_id"], own["record_rag_key"]) == ("own tenant_id", "own record_rag_key")
    assert "rag_principals" not in properties and project.kb.verify().violations == []


def test_what_release_2_wrote_is_taken_over_and_still_erased(project, target):
    project.write("org.yaml", GRAPH)
    project.tenant("acme", ORG)
    project.configure(targets=[target])
    project.sync()
    before, tenant_id = held(project, target), str(project.tenant_id())
    for found in ("(it:RagRecord)", "()-[it]->()"):
        ask(
            target,
            f"MATCH {found} SET it.rag_key = it.tenant_id + '/' + it.logical_id REMOVE it.rag_database",
        )
    project.sql("UPDATE rag.targets SET marked = false; UPDATE rag.identity SET wrote_unmarked = true")
    theirs = {"rag_key": f"{tenant_id}/theirs", "tenant_id": tenant_id, "logical_id": "theirs"}
    ask(target, "CREATE (n:RagRecord) SET n = $theirs", theirs=theirs)

    project.sync(full=True)
    assert held(project, target) == (before[0] | {"theirs": (set(), theirs)}, before[1])
    assert project.kb.verify().violations == []
    project.kb.remove("acme")
    assert held(project, target, tenant_id) == ({"theirs": (set(), theirs)}, [])
