import asyncio

import pytest

from examples.retrievers import langchain_retriever, llamaindex_retriever


@pytest.fixture
def viewer(project):
    for year, limit in [(2020, 100), (2021, 250)]:
        project.write("docs/refunds.md", f"Refunds stop at {limit}.")
        project.sync(at=f"{year}-01-01")
    return project.kb.viewed_by(["staff"])


def test_langchain_gets_documents_with_their_citations(viewer):
    retriever = langchain_retriever.RagAssetsRetriever(viewer=viewer, options={"as_of": "2020-06-01"})
    chain = retriever | (lambda found: [(d.page_content, d.metadata["record_id"]) for d in found])
    expected = [("Refunds stop at 100.", "doc_refunds_v1")]
    assert chain.invoke("refunds") == asyncio.run(chain.ainvoke("refunds")) == expected


def test_llamaindex_gets_nodes_with_their_citations(viewer):
    retriever = llamaindex_retriever.RagAssetsRetriever(viewer, as_of="2020-06-01")
    for nodes in [retriever.retrieve("refunds"), asyncio.run(retriever.aretrieve("refunds"))]:
        assert [(n.text, n.metadata["record_id"]) for n in nodes] == [
            ("Refunds stop at 100.", "doc_refunds_v1")
        ]
