"""The settings that earlier releases stored with a model."""

import json

import pytest

from rag_assets.config.embedding import LOCAL_MODEL, Embedding
from rag_assets.providers import open_embedder
from rag_assets.providers.local import DEFAULT_MODEL_REVISION
from rag_assets.providers.model_files import ModelFiles

pytestmark = pytest.mark.parametrize("release", [2])


def test_openais_key_is_not_sent_because_its_name_was_stored(upgraded, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    upgraded.write("docs/trams.md", "Trams stop at eleven.")
    upgraded.configure(embedding={"model": "another"})
    upgraded.kb.sync("acme")
    requests = upgraded.service.requests
    assert len({request.body["model"] for request in requests}) == 2
    assert {request.key for request in requests} == {""}


def test_a_local_model_that_states_no_pooling_keeps_the_mean(upgraded):
    files, folder = ModelFiles(LOCAL_MODEL, DEFAULT_MODEL_REVISION), upgraded.folder
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (folder / name.removeprefix("onnx/")).symlink_to(files.path(name))
    own = Embedding.model_validate({"model": str(folder), "dimensions": 384})
    then = own.model_dump(mode="json", exclude={"begun_by_release_2", "fingerprint", "uncut_tokens"})
    upgraded.sql(
        "INSERT INTO rag.models (identity, settings) VALUES (%s, %s)", own.identity, json.dumps(then)
    )
    upgraded.kb.status()
    ((stored,),) = upgraded.sql("SELECT settings FROM rag.models WHERE identity = %s", own.identity)
    default = open_embedder(Embedding.model_validate({}))
    assert open_embedder(own.continuing(stored)).embed_query("leave") == default.embed_query("leave")
