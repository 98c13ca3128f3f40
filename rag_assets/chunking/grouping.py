"""Joins neighbouring pieces into chunks, weakest seam first.

Filling chunks from left to right would move every cut after an edit. Here seams of equal strength are tried
in the order of their fingerprints, so a cut depends only on the text around it.
"""

from collections import defaultdict

from rag_assets.chunking.pieces import Piece, Seam
from rag_assets.chunking.splitting import fingerprint

# Two neighbours are joined if they fit and the smaller is under this share of a chunk. The low shares come
# first, so that scraps find a place while there is still room. Blocks and sections that can stand alone do,
# which leaves room for them to grow and keeps the cost of an edit low.
JOIN_BELOW = {
    Seam.WITHIN_BLOCK: (0.15, 0.3, 1.0),
    Seam.INDENTED: (1.0,),
    Seam.BLOCK: (0.15, 0.28),
    Seam.SECTION: (0.15,),
}


def group(text: str, pieces: list[Piece], room: int) -> list[list[Piece]]:
    seams: dict[tuple[Seam, int], list[int]] = defaultdict(list)
    for index, piece in enumerate(pieces[1:], 1):
        seams[piece.seam, -piece.depth].append(index)

    runs = _Runs(pieces, room)
    for (seam, _), indexes in sorted(seams.items()):
        indexes.sort(key=lambda index: fingerprint(text, pieces[index].start))
        for share in JOIN_BELOW[seam]:
            indexes = [index for index in indexes if not runs.join_at(index, share * room)]
    return runs.in_order()


class _Runs:
    """Runs of consecutive pieces. The lists are up to date only at the two ends of each run."""

    def __init__(self, pieces: list[Piece], room: int) -> None:
        self._pieces, self._room = pieces, room
        self._other_end = list(range(len(pieces)))
        self._sizes = [piece.size for piece in pieces]

    def join_at(self, index: int, small: float) -> bool:
        """Join the run that starts at `index` to the one before it."""
        first, last = self._other_end[index - 1], self._other_end[index]
        before, after = self._sizes[first], self._sizes[index]
        size = before + after
        if (before >= small and after >= small) or size + self._pieces[first].context.size > self._room:
            return False
        self._other_end[first], self._other_end[last] = last, first
        self._sizes[first] = size
        return True

    def in_order(self) -> list[list[Piece]]:
        runs, first = [], 0
        while first < len(self._pieces):
            runs.append(self._pieces[first : self._other_end[first] + 1])
            first = self._other_end[first] + 1
        return runs
