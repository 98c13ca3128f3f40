"""The last stage: embed what is missing, publish, and move to a newly configured model."""

from typing import Any

from rag_assets.models import Failure
from rag_assets.pipeline.model_change import change_model, configured_model
from rag_assets.pipeline.publish import publish
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.vectors import VectorFill


def sync_embeddings(run: Run) -> None:
    wanted = configured_model(run)
    run.db.run_when_unlocked("add_partition")
    served = run.db.one("served_model")
    if served.model_id == wanted.model_id:
        failures = _publish_outstanding(run, served)
    else:
        # A model that never gave a vector was a mistake in the settings, and is not worth keeping fresh.
        worked = run.db.value("model_has_vectors", model=served.model_id)
        failures = _publish_outstanding(run, served) if worked else []
        problem = change_model(run, wanted)
        if (now_served := run.db.one("served_model")) != served:
            failures = _publish_outstanding(run, now_served)
        failures += [Failure(reason=f"The new model is not served yet. {problem}")] if problem else []
    run.replace_failures("embed", None, failures)
    if not run.paused:
        run.options.progress("Indexing", 0, None)
        run.db.run("tune_partition", loaded=run.tallies["embeddings"].counts["published_chunks"])


def _publish_outstanding(run: Run, model: Any) -> list[Failure]:
    fill = VectorFill(run, run.db, model)
    failures = []
    for ids in fill.pages_of("unpublished_records"):
        failures += publish(run, model, ids, fill.rejected)
    return [Failure(reason=fill.outage), *failures] if fill.outage else failures
