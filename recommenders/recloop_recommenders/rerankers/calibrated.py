"""Calibrated recommendations (Steck, 2018): a playlist's mix of categories follows the listener's history."""

import numpy as np

from recloop_recommenders.compiled import in_parallel, kernel
from recloop_recommenders.context import RerankContext
from recloop_recommenders.playlist_ops import occurrences
from recloop_recommenders.protocol import TrainingLog
from recloop_schemas.data.arrays import EMPTY, Floats, Int32s
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.rerankers import CalibratedSettings

BIN_ENDS = (0.2, 0.8)
"""The shares of the real plays that the head, and the head with the middle, hold."""
SMOOTHING = 0.01


class CalibratedReranker:
    """An item that lacks the attribute is in no category."""

    def __init__(self, settings: CalibratedSettings) -> None:
        self._settings = settings

    def check(self, catalogue: Catalogue) -> None:
        if self._settings.attribute:
            catalogue.members(self._settings.attribute, [], "the reranker's categories")

    def fit(self, log: TrainingLog) -> None:
        if self._settings.attribute:
            categories = log.catalogue.numbered(self._settings.attribute)
        else:
            plays = np.bincount(log.sessions.values, minlength=len(log.catalogue))
            rising = np.sort(plays)
            # The plays of all more played items, so that equals share a bin.
            above = rising.sum() - np.cumsum(rising)[np.searchsorted(rising, plays, side="right") - 1]
            categories = np.searchsorted(np.array(BIN_ENDS) * rising.sum(), above, side="right")
        self._categories = np.append(categories, EMPTY).astype(np.int32)  # The last is that of an empty slot.

    def update(self, log: TrainingLog) -> None:
        """The categories stay those of the real log."""

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        history, count = context.history_spans(), int(self._categories.max()) + 1
        categories, scores = self._categories[pool], context.scores
        # The last column asks for the plays that are in no category.
        times = occurrences(
            np.pad(categories, ((0, 0), (0, 1)), constant_values=EMPTY), history, count, self._categories
        )
        liking = times[:, :-1] / np.maximum(1, history.stops - history.starts - times[:, -1])[:, None]
        liking[categories == EMPTY] = 0
        playlists, weight = np.full((len(pool), length), EMPTY, np.int32), float(self._settings.weight)
        in_parallel(
            len(pool),
            lambda rows: _greedily(
                pool[rows], scores[rows], categories[rows], liking[rows], weight, playlists[rows]
            ),
        )
        return playlists


@kernel
def _greedily(
    pool: Int32s, scores: Floats, categories: Int32s, liking: Floats, weight: float, playlists: Int32s
) -> None:
    """An item changes only its own category's term of the divergence, so only each one's best competes."""
    width = pool.shape[1]
    heads, taken, following = np.empty(width, np.int64), np.empty(width, np.int64), np.empty(width, np.int64)
    for row in range(len(pool)):
        size, groups = int(np.count_nonzero(pool[row] != EMPTY)), 0
        for at in range(size - 1, -1, -1):
            group = 0
            while group < groups and categories[row, heads[group]] != categories[row, at]:
                group += 1
            following[at] = heads[group] if group < groups else EMPTY
            heads[group], taken[group], groups = at, 0, max(groups, group + 1)
        lowest = scores[row, max(0, size - 1)]
        scale = (1 - weight) / (scores[row, 0] - lowest) if scores[row, 0] > lowest else 0.0
        for slot in range(min(size, playlists.shape[1])):
            best, best_gain = EMPTY, -np.inf
            for group in range(groups):
                at = heads[group]
                if at != EMPTY:
                    gain, share = scale * (scores[row, at] - lowest), liking[row, at]
                    if share:
                        step = (1 - SMOOTHING) / (slot + 1)
                        gain += weight * share * np.log(1 + step / (taken[group] * step + SMOOTHING * share))
                    if gain > best_gain or (gain == best_gain and at < heads[best]):
                        best, best_gain = group, gain
            playlists[row, slot] = pool[row, heads[best]]
            heads[best] = following[heads[best]]
            taken[best] += 1
