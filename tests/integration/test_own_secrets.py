"""No source loads a rag-assets configuration, the state folder or a private key."""

import base64
import json
import zipfile

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from rag_assets.plugins import Document
from tests.support.project import DOCS


def pem(key, form=PrivateFormat.PKCS8):
    return key.private_bytes(Encoding.PEM, form, NoEncryption()).decode()


RSA = pem(rsa.generate_private_key(65537, 2048))
SSH = pem(ed25519.Ed25519PrivateKey.generate(), PrivateFormat.OpenSSH)
KEYS = {
    "account.json": json.dumps({"type": "service_account", "private_key": RSA}),
    "ssh.txt": SSH,
    "short.txt": pem(ed25519.Ed25519PrivateKey.generate()),
    "runbook.md": f"# Deploy\n\n```\n{pem(ec.generate_private_key(ec.SECP256R1()))}```",
    "page.html": f"<p>Use this.</p><p>{RSA}</p>",
    "front.md": f"---\nkey: {json.dumps(RSA)}\n---\nDeploy.",
    "secret.yaml": f"kind: Secret\ndata:\n  tls.key: {base64.b64encode(RSA.encode()).decode()}",
    "web.json": json.dumps({"kty": "OKP", "d": base64.urlsafe_b64encode(bytes(range(32))).decode()}),
}


def shortened(key, *middle):
    lines = key.splitlines()
    return "\n".join(["A key looks like this:", "```", *lines[:3], *middle, lines[-1], "```"])


def paths(project):
    return sorted(record.source_path for record in project.kb.records(kind="document"))


@pytest.mark.parametrize("packed", [False, True])
def test_a_projects_folder_loads_without_its_configurations_and_keys(project, packed):
    project.path = project.folder / "production.txt"
    project.tenant(
        "acme", DOCS | {"path": f"zip://::{project.folder}/.all.zip" if packed else ".", "formats": "all"}
    )
    harmless = {
        "rsa.md": shortened(RSA),
        "ssh.md": shortened(SSH, "..."),
        "blank.md": "-----BEGIN PRIVATE KEY-----\n" + "X" * 64 + "\n-----END PRIVATE KEY-----",
        "manual.md": "Write:\n\n```yaml\ntenants:\n  acme:\n    sources: [{name: a, kind: table}]\n```",
        "flats.yaml": "tenants:\n  ada: {flat: 4}",
    }
    for name, text in (KEYS | harmless).items():
        project.write(name, text)
    with zipfile.ZipFile(project.folder / ".all.zip", "w") as archive:
        for name in [*KEYS, *harmless, "rag_assets.yaml", "production.txt"]:
            archive.write(project.folder / name, name)
    warnings = project.sync().warnings
    assert paths(project) == sorted(harmless)
    left_out = [*KEYS, "rag_assets.yaml", "production.txt"]
    assert {warning.partition(":")[0] for warning in warnings} == {f"docs/{name}" for name in left_out}


def test_a_pushed_key_or_configuration_is_left_out_and_a_row_loses_only_that_value(project):
    rows = {"name": "hosts", "kind": "table", "push": True, "entity_type": "host", "key": "id"}
    project.tenant("acme", {"name": "uploads", "kind": "documents", "push": True}, rows)
    given = {"a.md": "Ferries.", "key.md": SSH, "settings.yaml": project.path.read_bytes()}
    project.kb.put("uploads", [Document(*document) for document in given.items()])
    project.kb.put("hosts", {"id": "web", "login": {"key": RSA}, "port": 22})
    assert len(project.sync().warnings) == 3
    assert paths(project) == ["a.md"]
    assert project.kb.history("host_web")[0].fields == {"id": "web", "login": None, "port": 22}


def test_a_graph_beside_the_configuration_is_not_failed_by_it(project):
    project.write(
        "nodes.json", json.dumps({"nodes": [{"logical_id": "web", "properties": {"key": SSH}}], "edges": []})
    )
    project.tenant("acme", {"name": "net", "kind": "graph", "path": "."})
    report = project.sync()
    assert len(report.warnings) == 2
    assert report.added == 1 and "PRIVATE" not in project.kb.records()[0].model_dump_json()


def test_the_state_folder_is_reached_by_no_path_or_symlink(project):
    secret = project.write(".rag_assets/dagster/dagster.yaml", "password: hunter2")
    (project.folder / "state").symlink_to(secret.parent)
    (project.folder / "alias.yaml").symlink_to(secret)
    places = {"inside": ".rag_assets/dagster", "linked": "state", "whole": "."}
    project.tenant("acme", *(DOCS | {"name": name, "path": path} for name, path in places.items()))
    failures = project.sync(failing=True).failures
    assert [failure.source for failure in failures if "never read" in failure.reason] == list(places)
    assert paths(project) == []
