"""Switches records in `rag_documents` and `rag_chunks` to their latest chunks, each in one step."""

from typing import Any

from rag_assets.models import Failure
from rag_assets.pipeline.run import Run


def publish(run: Run, model: Any, ids: list[str], rejected: dict[bytes, str]) -> list[Failure]:
    """A served version stays until its successor has every vector. A first version is served as it is."""
    db = run.db
    failures = []
    with db.transaction():
        ready = []
        for record in db.all("inspect_for_publishing", ids=ids, model=model.model_id):
            if problem := _problem(record, rejected):
                failures.append(Failure(source=record.source, path=record.path, reason=problem))
            blocked = record.uri_is_foreign or (record.document_id and record.would_add_gap)
            if not (blocked and record.chunks):
                ready.append(record)
        served = [record for record in ready if record.document_id]
        arguments = {
            "ids": [record.logical_id for record in ready if record.chunks],
            "documents": [record.document_id for record in served],
            "model": model.model_id,
            "stamp": model.stamp,
        }
        if served:
            ended = [record.document_id for record in served if not record.chunks]
            db.run("withdraw_chunks", ended=ended, **arguments)
        db.run("publish_documents", **arguments)
        added = db.one("publish_chunks", rejected=list(rejected), run_id=run.id, **arguments)
        db.run(
            "mark_published", ids=[record.logical_id for record in ready if _is_complete(record, rejected)]
        )
    run.tallies["embeddings"].counts.update(
        published_records=len(ready), published_chunks=added.chunks, published_characters=added.characters
    )
    return failures


def _problem(record: Any, rejected: dict[bytes, str]) -> str | None:
    if record.chunks and record.uri_is_foreign:
        return "Another program's row in rag_documents has its source_uri. Remove it, or rename the source."
    return next((rejected[text] for text in record.missing if text in rejected), None)


def _is_complete(record: Any, rejected: dict[bytes, str]) -> bool:
    """A rejected text that is only in the history can no longer be mended, so it is no failure."""
    return not record.missing and all(text in rejected for text in record.missing_in_history)
