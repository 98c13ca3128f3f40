"""The stages in order, under the names of the assets that they make."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from rag_assets.digests import digest
from rag_assets.pipeline.run import Run


class Stage(NamedTuple):
    """Imported when it first runs, which keeps a sync with nothing to do quick."""

    function: str
    source_kinds: tuple[str, ...] = ("documents", "table", "graph")


STAGES = {
    "raw_sources": Stage("scan:scan_sources"),
    "document_records": Stage("documents:sync_documents", ("documents",)),
    "structured_records": Stage("tables:sync_tables", ("table",)),
    "graph_nodes": Stage("graphs:sync_graphs", ("graph",)),
    "graph_edges": Stage("edges:sync_edges"),
    "chunks": Stage("chunks:sync_chunks"),
    "embeddings": Stage("embeddings:sync_embeddings"),
}
RECORD_KINDS = {
    "document_records": "document",
    "structured_records": "structured",
    "graph_nodes": "node",
    "graph_edges": "edge",
}
ROWS_SHOWN = 50


def run_stage(run: Run, asset: str) -> None:
    if asset not in run.stages_done:
        resolve_name(f"{__name__}.{STAGES[asset].function}")(run)
        run.stages_done.add(asset)


def stage_report(run: Run, asset: str) -> dict[str, Any]:
    """What a stage did, as JSON. It goes to Dagster, so it holds no document's text."""
    tally = run.tallies[asset]
    states = [state for state in run.source_states().values() if state.kind in STAGES[asset].source_kinds]
    counts = dict(tally.counts)
    inputs: list[object] = [(state.name, state.observed, state.merged) for state in states]
    failures = []
    if asset == "raw_sources":
        inputs = [(state.name, state.observed) for state in states]
        counts["sources"] = len(run.tenant.sources)
        failures = run.failures("scan")
    elif kind := RECORD_KINDS.get(asset):
        counts = {"added": 0, "changed": 0, "deleted": 0} | counts
        counts["open_records"] = sum(state.open_records.get(kind, 0) for state in states)
        names = {state.name for state in states if kind != "edge" or state.kind == "graph"}
        failures = [failure for failure in run.failures("read") if failure.source in names]
    elif asset == "chunks":
        counts = {"versions": 0, "opened": 0, "kept": 0, "closed": 0} | counts
        inputs.append(run.chunking_recipes())
    else:
        counts = {"embedded_texts": 0, "embedded_characters": 0} | counts
        published = counts.pop("published_characters", 0)
        counts["reused_characters"] = max(0, published - counts["embedded_characters"])
        counts["served_chunks"] = run.db.one("tenant_state").served_chunks
        failures = run.failures("embed")
        inputs += [
            run.chunking_recipes(),
            run.db.one("served_model").identity,
            len(failures),
        ]
    # These stop a whole source or the model, not one file, and so fail the run.
    outages = [failure.model_dump() for failure in failures if not failure.path][:ROWS_SHOWN]
    return {
        "materialized": not (asset == "embeddings" and outages),
        "counts": counts | {"failures": len(failures)},
        "changes": tally.changes[:ROWS_SHOWN],
        "failures": [failure.model_dump() for failure in failures[:ROWS_SHOWN]],
        "outages": outages,
        "data_version": digest(asset, inputs)[:16],
        "run_id": run.id,
    }
