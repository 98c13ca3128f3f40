"""The dlt example, with real dlt against a REST service on loopback."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

EXAMPLE = Path(__file__).parents[2] / "examples/dlt_source"


@pytest.fixture
def helpdesk(monkeypatch):
    """Its tickets, which it serves two to a page. A page with `None` in it is refused."""
    tickets = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.path.partition("?start=")[2] or 0)
            page = tickets[start : start + 2]
            following = f"{url}/tickets?start={start + 2}" if tickets[start + 2 :] else None
            self.send_response(403 if None in page else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"results": page, "next": following}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HELPDESK_URL", url)
        monkeypatch.setenv("RUNTIME__DLTHUB_TELEMETRY", "false")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield tickets
        server.shutdown()


def test_a_dlt_resource_is_a_source_and_a_failed_page_closes_nothing(project, helpdesk):
    shutil.copy(EXAMPLE / "steps.py", project.folder)
    project.configure(**yaml.safe_load((EXAMPLE / "rag_assets.yaml").read_text()))
    helpdesk += [{"id": number, "subject": f"Printer {number} is jammed"} for number in range(5)]
    assert project.sync().added == 5

    helpdesk[0]["subject"], helpdesk[4] = "The lift is stuck", None
    assert project.sync(failing=True).deleted == 0
    helpdesk.pop()
    report = project.sync()
    assert (report.changed, report.deleted, project.found("lift", k=1)) == (1, 1, ["ticket_0"])
