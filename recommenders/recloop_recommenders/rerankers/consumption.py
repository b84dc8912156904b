"""The paper's second strategy: items that the listener has often played move down."""

from dataclasses import dataclass

import numpy as np

from recloop_recommenders.compiled import kernel
from recloop_recommenders.context import RerankContext
from recloop_recommenders.playlist_ops import demote
from recloop_schemas.data.arrays import Floats, Int32s
from recloop_schemas.settings.rerankers import ConsumptionSettings


@dataclass
class ConsumptionReranker:
    settings: ConsumptionSettings

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        times = _times_played(pool, context.played(), len(context.catalogue))
        return demote(pool, self.settings.weight * times, length)


@kernel
def _times_played(pool: Int32s, played: Int32s, items: int) -> Floats:
    times = np.empty(pool.shape)
    counts = np.zeros(items + 1, np.uint32)  # by item + 1, so that EMPTY has a cell too
    for row in range(len(pool)):
        # Only the pool's cells are ever read, so only they need to be reset.
        for at in range(pool.shape[1]):
            counts[np.uint32(pool[row, at] + 1)] = 0
        for at in range(played.shape[1]):
            counts[np.uint32(played[row, at] + 1)] += 1
        for at in range(pool.shape[1]):
            times[row, at] = counts[np.uint32(pool[row, at] + 1)]
    return times
