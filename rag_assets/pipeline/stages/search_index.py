"""Builds a tenant's vector index once it is large enough to need one, and tidies its keyword index."""

from rag_assets.pipeline.indexing.model_change import served_model
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.stage import Stage, Summary
from rag_assets.store.queries import publish


def _index(run: Run) -> None:
    if not run.paused:
        run.options.progress("Indexing", 0, None)
        publish.tune_partition(run.db, loaded=run.tallies["served_chunks"].counts["published_chunks"])


def _summarize(run: Run) -> Summary:
    chunks = run.tenant_state().served_chunks
    return Summary(state=[served_model(run).identity, chunks], rows=chunks)


STAGE = Stage(
    "The tenant's keyword index and, from 10,000 chunks, its HNSW index of vectors.",
    inputs=("served_chunks",),
    work=_index,
    summarize=_summarize,
    phase="serving",
    runs_with="embeddings",
)
