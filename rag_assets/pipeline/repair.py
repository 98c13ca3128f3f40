"""A full sync mends served rows that someone altered, by publishing their records again."""

from rag_assets.store.database import Database
from rag_assets.store.verification import find_problems


def queue_repairs(db: Database) -> None:
    damaged = [
        problem.logical_id
        for check in ("documents", "chunks", "vectors")
        for problem in find_problems(db, check, thorough=True)
    ]
    with db.transaction():
        if find_problems(db, "terms", thorough=True):
            db.run("recount_terms")
        if damaged:
            db.run("mark_unpublished", ids=damaged)
            db.run("mark_outstanding")
