"""Walks the edges that were valid at a time."""

from datetime import datetime
from typing import get_args

from rag_assets.errors import UsageError
from rag_assets.models import Direction, Neighbor
from rag_assets.retrieval.reader import as_text
from rag_assets.store.database import Database


def walk(
    db: Database,
    start: str,
    moment: datetime,
    depth: int = 1,
    direction: Direction = "both",
    relation: str | None = None,
) -> list[Neighbor]:
    """One query a level, and no record twice, so neither a cycle nor a hub multiplies the work."""
    if direction not in get_args(Direction):
        raise UsageError("The direction must be both, out or in.")
    if depth < 1:
        raise UsageError("The depth must be at least 1.")
    depths = {start: 0}
    frontier = [start]
    for level in range(1, depth + 1):
        adjacent = db.all(
            "adjacent",
            frontier=frontier,
            as_of=moment,
            relation=relation and as_text(relation),
            outwards=direction != "in",
            inwards=direction != "out",
        )
        frontier = sorted(name for (name,) in adjacent if name not in depths)
        if not frontier:
            break
        depths |= dict.fromkeys(frontier, level)
    return [Neighbor(logical_id=name, depth=level) for name, level in depths.items() if level]
