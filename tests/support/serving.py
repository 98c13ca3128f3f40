"""`rag-assets serve`, run as a user would run it."""

import os
import re
import subprocess
import time
from contextlib import contextmanager

import httpx
import jwt

from tests.support.project import wait_for

SECRET = "a secret of the tests that is long enough"


def token(tenant="acme", secret=SECRET, **claims):
    return jwt.encode({"exp": time.time() + 3600, "tenant": tenant} | claims, secret, "HS256")


def bearer(*arguments, **claims):
    return {"Authorization": f"Bearer {token(*arguments, **claims)}"}


@contextmanager
def serving(project, secret=None, *flags, **variables):
    """Gives a client. The server must stop cleanly, and must have logged no traceback."""
    log = project.folder / "serve.log"
    environment = os.environ | variables | ({"RAG_ASSETS_JWT_SECRET": secret} if secret else {})
    with log.open("w") as output:
        server = subprocess.Popen(
            project.command("serve", "--port", 0, *flags), env=environment, stderr=output
        )
    try:
        wait_for(lambda: "Serving at" in log.read_text() or server.poll() is not None)
        address = re.search(r"http://[\d.]+:\d+", log.read_text())
        assert address, log.read_text()
        with httpx.Client(base_url=address[0], trust_env=False, timeout=120) as client:
            yield client
    finally:
        server.terminate()
        code = server.wait()
    assert code == 0 and "Traceback" not in log.read_text(), log.read_text()


def call_tool(client, name, headers=(), suffix="", **arguments):
    """One MCP call over HTTP."""
    message = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    accept = {"Accept": "application/json, text/event-stream"}
    return (
        client.post(f"/mcp{suffix}", json=message, headers=accept | dict(headers))
        .raise_for_status()
        .json()["result"]
    )
