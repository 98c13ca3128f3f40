"""Finds the records whose text has gone to another record, in any source, that has an access list."""

from rag_assets.config.sources import TableSource
from rag_assets.pipeline.versioning.moves import pair_moved_texts
from rag_assets.pipeline.versioning.plan import Plan
from rag_assets.store.queries import moved_texts as steps

# On each side. Exact copies are found among any number.
MOST_COMPARED = 2000


def find_moves(plan: Plan, narrowed: list[str]) -> dict[str, str]:
    """The id of each record that left, with that of the one which has its text."""
    if not (plan.changes or narrowed):
        return {}
    if isinstance(plan.source, TableSource):
        return _moved_rows(plan, plan.source)
    return _moved_documents(plan, narrowed) if plan.source.kind == "documents" else {}


def _moved_rows(plan: Plan, source: TableSource) -> dict[str, str]:
    configured = {other.name: getattr(other, "entity_type", None) for other in plan.run.tenant.sources}
    tables = (name for name, state in plan.run.source_states().items() if state.kind == "table")
    others = [name for name in tables if configured.get(name, source.entity_type) == source.entity_type]
    others.remove(source.name)
    if not others:
        return {}
    moves = steps.find_moved_rows(
        plan.run.db,
        configured=list(configured),
        others=others,
        entity_type=source.entity_type,
        restricts=bool(source.access_from) or source.access is not None,
    )
    return dict(moves)


def _moved_documents(plan: Plan, narrowed: list[str]) -> dict[str, str]:
    db, moves = plan.run.db, {}
    if steps.gather_documents(
        db, configured=[source.name for source in plan.run.tenant.sources], relisted=narrowed
    ):
        left, present = (
            steps.texts_that_may_have_moved(db, has_left=side, limit=MOST_COMPARED) for side in (True, False)
        )
        moves = pair_moved_texts(left, present, []) | dict(steps.find_copied_documents(db))
    steps.drop_gathered_documents(db)
    return moves
