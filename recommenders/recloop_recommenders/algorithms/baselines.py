"""Two models that ignore the query. They also pad short playlists."""

import numpy as np

from recloop_recommenders.algorithms.counting import CountingModel
from recloop_recommenders.compiled import kernel
from recloop_recommenders.draws import below
from recloop_recommenders.protocol import Queries, Ranking, TrainingLog
from recloop_recommenders.ranking import rank_rows
from recloop_schemas.data.arrays import EMPTY, Int32s, Ragged, UInt64s
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.algorithms import PopularSettings, RandomSettings


class Popular(CountingModel):
    """Ranks by plays, real and simulated."""

    def __init__(self, settings: PopularSettings) -> None:
        """It has none."""

    def _forget(self, catalogue: Catalogue) -> None:
        self._plays = np.zeros(len(catalogue), np.int64)

    def _learn(self, sessions: Ragged) -> None:
        np.add.at(self._plays, sessions.values, 1)
        self._order = np.argsort(-self._plays)[: np.count_nonzero(self._plays)].astype(np.int32)
        self._counts = self._plays[self._order]

    def recommend(self, queries: Queries, length: int) -> Ranking:
        # Every item tied with the last place has a chance of it.
        contenders = np.count_nonzero(
            self._counts >= self._counts[:length].min(initial=np.iinfo(np.int64).max)
        )
        starts = np.zeros(len(queries), np.int64)
        return Ranking(
            *rank_rows(starts, starts + contenders, self._order, self._counts, queries.ties, length)
        )


class Random:
    """Every order of the catalogue is equally likely, and every item has the score 1."""

    personal = True

    def __init__(self, settings: RandomSettings) -> None:
        """It has none."""

    def fit(self, log: TrainingLog) -> None:
        self._items = len(log.catalogue)

    def update(self, log: TrainingLog) -> None:
        """There is nothing to learn."""

    def recommend(self, queries: Queries, length: int) -> Ranking:
        playlists = _draw_distinct(self._items, queries.ties, length)
        return Ranking(playlists, np.broadcast_to(1.0, playlists.shape))


@kernel
def _draw_distinct(items: int, keys: UInt64s, length: int) -> Int32s:
    playlists = np.full((len(keys), length), EMPTY, np.int32)
    last_row = np.full(items, -1, np.int32)
    for row in range(len(keys)):
        filled = draws = 0
        while filled < min(length, items):
            item = below(keys[row], draws, items)
            draws += 1
            if last_row[item] != row:
                last_row[item], playlists[row, filled] = row, item
                filled += 1
    return playlists
