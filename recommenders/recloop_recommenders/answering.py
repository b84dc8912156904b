"""Asking a model no more often than needed."""

import numpy as np

from recloop_recommenders.draws import tie_seeds
from recloop_recommenders.protocol import Queries, Recommender
from recloop_schemas.arrays import Flags, Int32s, Ragged


class Answerer:
    """Asks one night's model each distinct one-item query once, unless the model is personal."""

    def __init__(self, model: Recommender, items: int, seed: int) -> None:
        self._model, self._items, self._seed = model, items, seed
        self._known: dict[int, tuple[Flags, Int32s]] = {}  # by length: (items,), (items, length)

    def answer(self, queries: Queries, length: int) -> Int32s:
        """`queries.ties` are the askers' own keys, which only a personal model gets to see."""
        sessions = queries.sessions
        if len(sessions) == 0:
            return np.empty((0, length), np.int32)
        if getattr(self._model, "personal", False):
            return self._model.recommend(queries, length)
        if len(sessions.values) == len(sessions):
            return self._recall(sessions.values, length)
        playlists = np.empty((len(sessions), length), np.int32)
        single = sessions.lengths == 1
        playlists[single] = self._recall(sessions.values[sessions.offsets[:-1][single]], length)
        playlists[~single] = self._ask(sessions.take(np.flatnonzero(~single)), length)
        return playlists

    def _recall(self, seeds: Int32s, length: int) -> Int32s:
        if length not in self._known:
            self._known[length] = np.zeros(self._items, np.bool_), np.empty((self._items, length), np.int32)
        known, playlists = self._known[length]
        new = np.unique(seeds[~known[seeds]])
        if len(new):
            playlists[new] = self._ask(Ragged.from_padded(new[:, None]), length)
            known[new] = True
        return playlists.take(seeds, axis=0)

    def _ask(self, sessions: Ragged, length: int) -> Int32s:
        return self._model.recommend(Queries(sessions, tie_seeds(self._seed, sessions)), length)
