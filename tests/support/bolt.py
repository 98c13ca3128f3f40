"""A server that the official Neo4j driver talks to. No Neo4j server is packaged, so it is ArcadeDB's."""

import secrets
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tests.support.servers import HOST, _running, free_port


@contextmanager
def bolt_server():
    """Gives the settings of a target."""
    package = Path(find_spec("arcadedb_embedded").origin).parent
    port, password = free_port(), secrets.token_hex(12)
    settings = {
        "server.rootPassword": password,
        "server.plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
        "server.defaultDatabases": "graph[root]",
        "server.httpIncomingHost": HOST,
        "server.httpIncomingPort": free_port(),
        "bolt.host": HOST,
        "bolt.port": port,
    }
    command = [
        package / "jre/bin/java",
        "-Xmx512m",
        "-XX:TieredStopAtLevel=1",
        *(f"-Darcadedb.{name}={value}" for name, value in settings.items()),
        *("-cp", f"{package}/jars/*", "com.arcadedb.server.ArcadeDBServer"),
    ]
    with _running(command, ready="Server started"):
        address = {"url": f"bolt://{HOST}:{port}", "user": "root", "password": password, "database": "graph"}
        yield {"name": "graph", "kind": "neo4j", **address}
