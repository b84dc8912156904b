"""Asking a model no more often than needed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.draws import tie_seeds
from recloop_recommenders.protocol import Queries, Ranking, Recommender
from recloop_schemas.data.arrays import Flags, Int32s, Ragged


class QueryCache:
    """Asks one night's model each distinct one-item query once, unless the model is personal."""

    def __init__(self, model: Recommender, items: int, seed: int) -> None:
        self._model, self._items, self._seed = model, items, seed
        # By length and by whether scores are kept: (items,) flags, and (items, length) matrices.
        self._known: dict[tuple[int, bool], tuple[Flags, list[NDArray[Any]]]] = {}

    def recommend(self, queries: Queries, length: int) -> Ranking:
        """`queries.ties` are the askers' own keys, which only a personal model gets to see."""
        sessions, scored = queries.sessions, queries.scored
        if getattr(self._model, "personal", False):
            return self._model.recommend(queries, length)
        if len(sessions.values) == len(sessions):
            parts = self._recall(sessions.values, length, scored)
        else:
            single, parts = sessions.lengths == 1, _matrices(len(sessions), length, scored)
            recalled = self._recall(sessions.values[sessions.offsets[:-1][single]], length, scored)
            asked = self._ask(sessions.take(np.flatnonzero(~single)), length, scored)
            for part, of_singles, of_others in zip(parts, recalled, asked, strict=True):
                part[single], part[~single] = of_singles, of_others
        return Ranking(parts[0], parts[1] if scored else None)

    def _recall(self, seeds: Int32s, length: int, scored: bool) -> list[NDArray[Any]]:
        if (length, scored) not in self._known:
            self._known[length, scored] = (
                np.zeros(self._items, np.bool_),
                _matrices(self._items, length, scored),
            )
        known, parts = self._known[length, scored]
        if len(new := np.unique(seeds[~known[seeds]])):
            for part, answers in zip(
                parts, self._ask(Ragged.from_padded(new[:, None]), length, scored), strict=True
            ):
                part[new] = answers
            known[new] = True
        return [part.take(seeds, axis=0) for part in parts]

    def _ask(self, sessions: Ragged, length: int, scored: bool) -> list[NDArray[Any]]:
        ranking = self._model.recommend(
            Queries(sessions, tie_seeds(self._seed, sessions), scored=scored), length
        )
        return [ranking.items, ranking.scores_or_ranks()] if scored else [ranking.items]


def _matrices(rows: int, length: int, scored: bool) -> list[NDArray[Any]]:
    """For items and, only if they are wanted, scores."""
    return [np.empty((rows, length), kind) for kind in (np.int32, np.float64)[: 1 + scored]]
