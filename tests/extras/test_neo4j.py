"""The Neo4j target, through the official driver."""

import pytest
from neo4j import GraphDatabase

from tests.support.bolt import bolt_server
from tests.support.project import DOCS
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


def held(project, target, tenant="acme"):
    """The tenant's nodes, with their labels and properties, and its relationships."""
    tenant_id = tenant if "-" in tenant else str(project.tenant_id(tenant))
    with GraphDatabase.driver(target["url"], auth=(target["user"], target["password"])) as driver:

        def ask(statement):
            return driver.execute_query(statement, id=tenant_id, database_=target["database"]).records

        nodes = ask("MATCH (n:RagRecord {tenant_id: $id}) RETURN n.logical_id, labels(n), properties(n)")
        edges = ask(
            "MATCH (a:RagRecord {tenant_id: $id})-[r]->(b) RETURN a.logical_id, type(r), b.logical_id"
        )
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
