from contextlib import closing

from rag_assets import KnowledgeBase


def test_a_text_that_provokes_a_server_error_fails_alone_and_by_name(project):
    project.write("docs/dense.md", "A dense table.")
    project.write("docs/plain.md", "A plain sentence.")
    project.service.reject("dense", status=500)
    (failure,) = project.sync(failing=True).failures
    assert "dense.md" in failure.path and "HTTP 500" in failure.reason
    assert [hit.source_path for hit in project.kb.search("sentence", mode="vector")] == ["plain.md"]


def test_a_users_embedder_serves_syncs_and_readers(project):
    project.write(
        "vowels.py", "def embed(texts):\n    return [[text.count(v) + 0.1 for v in 'ao'] for text in texts]\n"
    )
    project.write("docs/a.md", "banana salad")
    project.write("docs/o.md", "cool spoon")
    project.config["embedding"] = {"provider": "vowels:embed", "dimensions": 2}
    project.configure()
    project.run("sync", "--direct")
    with closing(KnowledgeBase.connect(project.url)) as reader:
        assert reader.search("ooo", tenant="acme", mode="vector", k=1)[0].source_path == "o.md"
