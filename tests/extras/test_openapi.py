import subprocess
import sys
from pathlib import Path

from tests.support.project import DOCS
from tests.support.serving import SECRET, bearer, serving

# Most requests name what exists, so that they get past the checks of the token.
SETTINGS = """
[parameters]
"path.tenant" = "acme"
"path.source" = "uploads"

[[operations]]
include-path-regex = "rows$"
parameters = {"path.tenant" = "acme", "path.source" = "tickets"}
"""


def test_no_request_that_schemathesis_makes_gets_a_server_error(project):
    tickets = {"name": "tickets", "kind": "table", "push": True, "entity_type": "ticket", "key": ["id"]}
    project.tenant("acme", DOCS, {"name": "uploads", "kind": "documents", "push": True}, tickets)
    project.write("docs/0.md", "Refunds. See [b](b.md).")
    project.write("docs/b.md", "Lunch.")
    project.write("schemathesis.toml", SETTINGS)
    project.sync()
    authorization = bearer(write=["uploads", "tickets"])["Authorization"]
    with serving(project, SECRET) as client:
        command = [
            *(
                Path(sys.executable).with_name("schemathesis"),
                "run",
                str(client.base_url.join("/openapi.json")),
            ),
            *("--header", f"Authorization: {authorization}", "--max-examples", "40", "--seed", "1"),
            *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
            *("--phases", "coverage,fuzzing", "--request-timeout", "120", "--suppress-health-check", "all"),
        ]
        done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        metrics = client.get("/metrics").text
    assert '/search",status="200"' in metrics and 'status="5' not in metrics
    assert 'status="202"' in metrics
    # Nothing that was accepted stops a sync.
    project.kb.sync(allow_mass_delete=True)
    assert project.kb.verify().violations == []
