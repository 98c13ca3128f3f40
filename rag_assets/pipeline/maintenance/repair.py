"""A full sync mends served rows that someone altered, by publishing their records again."""

from rag_assets.store.database import Database
from rag_assets.store.queries import publish, tenants, verify


def queue_repairs(db: Database) -> None:
    problems = [
        *verify.verify_documents(db, ids=None),
        *verify.verify_chunks(db, ids=None),
        *verify.verify_vectors(db, ids=None, thorough=True),
    ]
    with db.transaction():
        if verify.verify_terms(db) or verify.verify_restricted_terms(db):
            verify.recount_terms(db)
        if problems:
            publish.mark_unpublished(db, ids=[found.logical_id for found in problems if found.logical_id])
            tenants.mark_outstanding(db)
