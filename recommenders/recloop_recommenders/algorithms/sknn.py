"""Session-based k-nearest neighbours: the most similar recent sessions vote for their items."""

import numpy as np

from recloop_recommenders.algorithms import sknn_kernels
from recloop_recommenders.algorithms.counting import CountingModel, as_sets
from recloop_recommenders.algorithms.sknn_kernels import Index
from recloop_recommenders.compiled import in_parallel, thread_zeros
from recloop_recommenders.protocol import Queries, Ranking
from recloop_schemas.data.arrays import Ragged, appended, offsets_of
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.algorithms import SknnSettings


class Sknn(CountingModel):
    def __init__(self, settings: SknnSettings) -> None:
        self._settings = settings

    def _forget(self, catalogue: Catalogue) -> None:
        self._sessions = self._largest = 0
        # The sessions as item sets. These arrays have room to spare past `_sessions`.
        self._offsets, self._items = np.zeros(1, np.int64), np.empty(0, np.int32)
        self._catalogue_size = len(catalogue)
        self._index = Index(np.zeros(len(catalogue) + 1, np.int64), self._items, np.empty(0, np.uint8))

    def _learn(self, sessions: Ragged) -> None:
        new, first, before = as_sets(sessions, self._catalogue_size), self._sessions, self._index
        end = int(self._offsets[first])
        self._offsets = appended(self._offsets, first + 1, new.offsets[1:] + end)
        self._items = appended(self._items, end, new.values)
        self._largest = int(new.lengths.max(initial=self._largest))
        self._sessions += len(new)
        holding = np.diff(before.offsets)
        np.add.at(holding, new.values, 1)
        # An item's sessions before its latest m can be no candidates, for any query.
        offsets, kind = offsets_of(holding.clip(max=self._settings.m)), np.min_scalar_type(self._largest)
        self._index = Index(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], kind))
        sknn_kernels.fill_index(self._index, before, new.offsets, new.values, first)

    def recommend(self, queries: Queries, length: int) -> Ranking:
        asked = as_sets(queries.sessions, self._catalogue_size)
        (playlists, scores), settings = Ranking.blank(len(queries), length), self._settings

        def answer(rows: slice) -> None:
            sknn_kernels.recommend(
                (asked.offsets[rows.start :], asked.values, queries.ties[rows]),
                self._index,
                (self._offsets, self._items, self._largest),
                settings.k,
                min(settings.m, self._sessions),
                settings.similarity == "cosine",
                thread_zeros(max(self._catalogue_size, sknn_kernels.WINDOW)),
                (playlists[rows], scores[rows]),
            )

        in_parallel(len(queries), answer)
        return Ranking(playlists, scores)
