"""Asking a model no more often than needed."""

from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.draws import tie_seeds
from recloop_recommenders.protocol import Queries, Ranking, Recommender
from recloop_schemas.data.arrays import EMPTY, Flags, Ragged, appended

LONGEST_KEPT = 5
"""Longer queries seldom recur."""
MOST_SLOTS_KEPT = 1 << 26
"""Of the playlists for queries of several items, of which there may be no end."""

Matrices: TypeAlias = list[NDArray[Any]]
"""(queries, length) matrices: of items and, only if they are wanted, of scores."""


class QueryCache:
    """Asks one night's model each distinct short query once, unless the model is personal."""

    def __init__(self, model: Recommender, items: int, seed: int) -> None:
        self._model, self._items, self._seed = model, items, seed
        # By length and by whether scores are kept. The first has a row for each item, and flags those known.
        self._by_item: dict[tuple[int, bool], tuple[Flags, Matrices]] = {}
        self._by_items: dict[tuple[int, bool], tuple[dict[bytes, int], Matrices]] = {}

    def recommend(self, queries: Queries, length: int) -> Ranking:
        """`queries.ties` are the askers' own keys, which only a personal model gets to see."""
        sessions, scored = queries.sessions, queries.scored
        if getattr(self._model, "personal", False):
            return self._model.recommend(queries, length)
        if len(sessions.values) == len(sessions):
            parts = self._recall_one(sessions, length, scored)
        else:
            parts = _matrices(len(sessions), length, scored)
            single, long = sessions.lengths == 1, sessions.lengths > LONGEST_KEPT
            ways = (self._recall_one, single), (self._recall_few, ~single & ~long), (self._ask, long)
            for way, wanted in ways:
                if len(rows := np.flatnonzero(wanted)):
                    _put(parts, rows, way(sessions.take(rows), length, scored))
        return Ranking(parts[0], parts[1] if scored else None)

    def _recall_one(self, sessions: Ragged, length: int, scored: bool) -> Matrices:
        if (length, scored) not in self._by_item:
            blank = np.zeros(self._items, np.bool_), _matrices(self._items, length, scored)
            self._by_item[length, scored] = blank
        (known, parts), seeds = self._by_item[length, scored], sessions.values
        if len(new := np.unique(seeds[~known[seeds]])):
            _put(parts, new, self._ask(Ragged.from_padded(new[:, None]), length, scored))
            known[new] = True
        return [part.take(seeds, axis=0) for part in parts]

    def _recall_few(self, sessions: Ragged, length: int, scored: bool) -> Matrices:
        if (length, scored) not in self._by_items:
            self._by_items[length, scored] = {}, _matrices(0, length, scored)
        rows, parts = self._by_items[length, scored]
        if len(rows) * length > MOST_SLOTS_KEPT:
            return self._ask(sessions, length, scored)
        padded = np.full((len(sessions), LONGEST_KEPT), EMPTY, np.int32)
        padded[sessions.owners(), sessions.positions()] = sessions.values
        keys: list[bytes] = padded.view(f"V{padded[0].nbytes}").ravel().tolist()
        if new := {key: at for at, key in enumerate(keys) if key not in rows}:
            answers = self._ask(sessions.take(np.array(list(new.values()))), length, scored)
            parts[:] = [appended(part, len(rows), more) for part, more in zip(parts, answers, strict=True)]
            rows.update(zip(new, count(len(rows)), strict=False))
        places = np.array([rows[key] for key in keys])
        return [part.take(places, axis=0) for part in parts]

    def _ask(self, sessions: Ragged, length: int, scored: bool) -> Matrices:
        ranking = self._model.recommend(
            Queries(sessions, tie_seeds(self._seed, sessions), scored=scored), length
        )
        return [ranking.items, ranking.scores_or_ranks()] if scored else [ranking.items]


def _matrices(rows: int, length: int, scored: bool) -> Matrices:
    return [np.empty((rows, length), kind) for kind in (np.int32, np.float64)[: 1 + scored]]


def _put(parts: Matrices, rows: NDArray[Any], answers: Matrices) -> None:
    for part, some in zip(parts, answers, strict=True):
        part[rows] = some
