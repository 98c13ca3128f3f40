"""A viewer with no access to history, in each way in."""

import json
import subprocess

import pytest

from rag_assets import RagAssetsError
from tests.support.project import DOCS
from tests.support.serving import SECRET, bearer, call_tool, serving

THEN = "2020-06-01"


@pytest.fixture
def edited(project):
    """Only the past and the future speak of otters."""
    project.tenant("acme", DOCS | {"valid_from": "effective"})
    project.write("docs/limit.md", "The limit is for otters. See [gone](gone.md).")
    gone = project.write("docs/gone.md", "More otters.")
    project.write("docs/lunch.md", "Lunch.")
    project.sync(at="2020-01-01")
    project.write("docs/limit.md", "The limit is for voles.")
    project.write("docs/otters.md", "---\neffective: 2099-01-01\n---\nThey return.")
    gone.unlink()
    project.sync(at="2021-01-01")
    return project


def old_chunks(project):
    chunks = [hit.chunk_id for hit in project.kb.search("otters", mode="lexical", as_of=THEN)]
    assert len(chunks) == 2
    return chunks


def test_python_reads_only_the_present(edited):
    viewer, file = edited.kb.viewed_by([], history=False), edited.folder / "out.jsonl"
    reads = [
        lambda **time: viewer.search("limit", **time),
        lambda **time: viewer.records(**time),
        lambda **time: viewer.neighbors("limit", **time),
    ]
    for read in reads:
        assert "otters" not in str(read())
        for time in ("as_of", "known_at"):
            with pytest.raises(RagAssetsError, match="only the present"):
                read(**{time: THEN})
    for refused in [
        lambda: viewer.history("limit", containing="otters"),
        lambda: viewer.diff(start=THEN),
        lambda: viewer.changes(),
        lambda: viewer.verify(),
        lambda: viewer.export(kind="document", to=file, as_of=THEN),
        lambda: viewer.export(kind="document", to=file, all_versions=True),
    ]:
        with pytest.raises(RagAssetsError, match="only the present"):
            refused()
    for chunk in old_chunks(edited):
        with pytest.raises(RagAssetsError, match="no chunk"):
            viewer.lineage(chunk)

    assert [version.version for version in viewer.history("limit")] == [2]
    assert viewer.history("gone") == []
    assert viewer.lineage(viewer.search("voles")[0].chunk_id).record_id == "doc_limit_v2"
    assert viewer.export(kind="document", to=file).rows == viewer.export(kind="chunk", to=file).rows == 2
    assert "otters" in str(edited.kb.viewed_by([]).status()) and "otters" not in str(viewer.status())


def test_a_token_reads_only_the_present(edited):
    with serving(edited, SECRET) as client:
        for route in [
            f"search?q=limit&as_of={THEN}",
            f"records?as_of={THEN}&principal=",
            "history?logical_id=limit",
            "history?logical_id=gone",
            f"diff?from={THEN}",
            "export?kind=document&all_versions=true",
        ]:
            whole, present = (
                client.get(f"/v1/tenants/acme/{route}", headers=bearer(history=h)) for h in (True, False)
            )
            assert "otters" in whole.text and "otters" not in present.text
            assert present.status_code == (200 if route.startswith("history") else 403)
        for tool, arguments in [
            ("search", {"query": "limit", "as_of": THEN}),
            ("read", {"logical_id": "limit", "version": 1}),
            ("history", {"logical_id": "gone"}),
            ("diff", {"start": THEN}),
        ]:
            whole, present = (
                str(call_tool(client, tool, bearer(history=h), **arguments)) for h in (True, False)
            )
            assert "otters" in whole and "otters" not in present
        assert call_tool(client, "find_change", bearer(history=False), logical_id="limit", text="is")[
            "isError"
        ]


def test_an_agent_on_standard_input_reads_only_the_present(edited):
    command = edited.command("mcp", "--no-history")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method, **params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
                file=server.stdin,
                flush=True,
            )
            return json.loads(server.stdout.readline())["result"]

        ask(
            "initialize",
            protocolVersion="2025-06-18",
            capabilities={},
            clientInfo={"name": "test", "version": "1"},
        )
        assert "voles" in str(ask("tools/call", name="read", arguments={"logical_id": "limit"}))
        assert ask("tools/call", name="read", arguments={"logical_id": "limit", "version": 1})["isError"]
