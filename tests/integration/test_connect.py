"""What a program does, and does not do, because the database names it."""

import json
import sys

import pytest

from rag_assets import KnowledgeBase, RagAssetsError
from tests.support.embedding_service import EmbeddingService
from tests.support.serving import serving

EMBEDDER = """
from pathlib import Path

Path(__file__).with_name("ran").touch()


def embed(texts, letters):
    return [[text.count(letter) + 0.1 for letter in letters] for text in texts]
"""


def search(project, mode="vector", **options):
    with KnowledgeBase.connect(project.url, **options) as kb:
        return kb.search("spoon", "acme", mode=mode)


def store(project, **settings):
    project.sql("UPDATE rag.models SET settings = settings || %s::jsonb", json.dumps(settings))


def test_code_runs_only_if_the_caller_names_it_and_can_import_it(project, monkeypatch):
    project.write("letter_counts.py", EMBEDDER)
    project.write("docs/a.md", "A cool spoon.")
    own = {"provider": "letter_counts:embed", "dimensions": 2, "options": {"letters": "ao"}}
    project.config["embedding"] = own
    project.configure()
    project.run("sync", "--direct")
    (ran := project.folder / "ran").unlink()

    with pytest.raises(RagAssetsError, match="cannot be imported"):
        search(project, embedding=own)
    monkeypatch.syspath_prepend(project.folder)
    for other in [None, own | {"provider": "other:embed"}, own | {"options": {"letters": "xy"}}]:
        with pytest.raises(RagAssetsError, match="pass the configuration's `embedding`"):
            search(project, embedding=other)
    assert search(project, "lexical") and search(project, "hybrid").degraded == ["keywords_only"]
    assert not ran.exists()
    assert search(project, embedding=own) and ran.exists()
    del sys.modules["letter_counts"]


def test_a_models_own_code_runs_only_if_the_caller_trusts_that_model(project):
    project.write("docs/a.md", "A cool spoon.")
    project.sync()
    project.sql("UPDATE rag.models SET settings = '{}'")
    trusting = {"provider": "sentence-transformers", "model": "./one", "trust_remote_code": True}
    store(project, **trusting, dimensions=64)
    for other in [None, trusting | {"model": "./another"}, trusting | {"trust_remote_code": False}]:
        with pytest.raises(RagAssetsError, match="its own code, which was not run"):
            search(project, embedding=other)
    # The name is the trusted one, but the database says that the model is somewhere else.
    for elsewhere in [{"relative_path": "./another"}, {"relative_path": None, "folder": str(project.folder)}]:
        store(project, **elsewhere)
        with pytest.raises(RagAssetsError, match="its own code, which was not run"):
            search(project, embedding=trusting)


def test_a_key_goes_only_to_the_service_that_the_caller_names_with_it(project, monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", "sesame")
    project.write("docs/a.md", "A cool spoon.")
    project.configure(embedding={"api_key_env": "SERVICE_KEY"})
    project.sync()
    own = project.config["embedding"]

    assert search(project) and "sesame" not in str(project.service.requests[-1].headers)
    assert search(project, embedding=own) and project.service.requests[-1].key.endswith("sesame")
    project.service.requests.clear()
    with serving(
        project, RAG_ASSETS_READER_URL=project.url, RAG_ASSETS_READER_EMBEDDING=json.dumps(own)
    ) as client:
        assert client.get("/v1/tenants/acme/search?q=spoon&mode=vector").json()
    assert project.service.requests[-1].key.endswith("sesame")
    with EmbeddingService() as elsewhere:
        store(project, base_url=elsewhere.base_url)
        assert search(project, embedding=own) and "sesame" not in str(elsewhere.requests[-1].headers)


def test_openais_key_goes_nowhere_else_just_because_the_database_names_it(project, monkeypatch):
    project.write("docs/a.md", "A cool spoon.")
    project.sync()
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    store(project, api_key_env="OPENAI_API_KEY")
    assert search(project) and project.found("spoon", mode="vector")
    # The file moves on to another model, and the stored one is still served.
    project.config["embedding"] = {}
    project.configure()
    assert project.found("spoon", mode="vector")
    assert not any("sesame" in str(request.headers) for request in project.service.requests)
