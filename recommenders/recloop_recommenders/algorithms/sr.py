"""Sequential rules: an item scores by how often, and how soon, it followed the query's last item."""

import numpy as np

from recloop_recommenders.algorithms.counting import CountingModel, in_pieces, sparse
from recloop_recommenders.compiled import kernel
from recloop_recommenders.protocol import Queries, Ranking
from recloop_recommenders.ranking import rank_rows
from recloop_schemas.data.arrays import Int32s, Int64s, Ragged
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.algorithms import SrSettings

WEIGHT_ONE = 16 * 2520**2
"""Weight 1 in fixed point: 1/d and 1/d² are exact up to d = 10, and 10¹⁰ plays fit in a score."""


class SequentialRules(CountingModel):
    """Keeps every rule, so that any playlist can be filled that the log allows."""

    def __init__(self, settings: SrSettings) -> None:
        power = 2 if settings.weighting == "inverse-square" else 1
        self._weights = np.rint(WEIGHT_ONE / np.arange(1, settings.steps + 1) ** power).astype(np.int64)

    def _forget(self, catalogue: Catalogue) -> None:
        self._items = len(catalogue)
        self._rules = sparse(Ragged(np.zeros(self._items + 1, np.int64), np.empty(0, np.int32)), self._items)

    def _learn(self, sessions: Ragged) -> None:
        for piece in in_pieces(sessions, (1 << 25) // len(self._weights)):
            offsets, followers, weights = _followers(piece.offsets, piece.values, self._weights)
            played = sparse(Ragged.from_padded(piece.values[:, None]), self._items)  # (plays, items)
            self._rules += played.T.tocsr() @ sparse(Ragged(offsets, followers), self._items, weights)

    def recommend(self, queries: Queries, length: int) -> Ranking:
        last, rules = queries.sessions.values[queries.sessions.offsets[1:] - 1], self._rules
        starts, stops = rules.indptr[last], rules.indptr[last + 1]
        return Ranking(*rank_rows(starts, stops, rules.indices, rules.data, queries.ties, length, WEIGHT_ONE))


@kernel
def _followers(sessions: Int64s, plays: Int32s, weights: Int64s) -> tuple[Int64s, Int32s, Int64s]:
    """For each play, the plays that follow it closely enough and their weights, as CSR arrays."""
    offsets = np.zeros(len(plays) + 1, np.int64)
    for row in range(len(sessions) - 1):
        for at in range(sessions[row], sessions[row + 1]):
            offsets[at + 1] = offsets[at] + min(len(weights), sessions[row + 1] - at - 1)
    followers, weighted = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int64)
    for at in range(len(plays)):
        for step in range(offsets[at + 1] - offsets[at]):
            followers[offsets[at] + step], weighted[offsets[at] + step] = plays[at + step + 1], weights[step]
    return offsets, followers, weighted
