"""Some slots go to items drawn uniformly from the catalogue."""

from dataclasses import dataclass

import numpy as np

from recloop_recommenders.compiled import kernel
from recloop_recommenders.context import RerankContext
from recloop_recommenders.draws import below, mix, uniform
from recloop_schemas.data.arrays import EMPTY, Int32s, Int64s, UInt64s
from recloop_schemas.settings.rerankers import ExploreSettings


@dataclass
class ExploreReranker:
    """The model's items move down to make room."""

    settings: ExploreSettings

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        barred = context.seeds.offsets if context.exclude_seed else np.zeros(len(pool) + 1, np.int64)
        return _explore(
            pool,
            barred,
            context.seeds.values,
            context.keys,
            np.flatnonzero(context.released),
            len(context.catalogue),
            self.settings.rate,
            length,
        )


@kernel
def _explore(
    pool: Int32s,
    barred_offsets: Int64s,
    barred: Int32s,
    keys: UInt64s,
    released: Int64s,
    items: int,
    rate: float,
    length: int,
) -> Int32s:
    playlists = np.full((len(pool), length), EMPTY, np.int32)
    used_by = np.full(items, -1, np.int32)
    for row in range(len(pool)):
        key = mix(keys[row], -2)  # a stream apart from the one that a random model draws from
        free, filled, next_best, draws = len(released), 0, 0, length
        for at in range(barred_offsets[row], barred_offsets[row + 1]):
            free -= used_by[barred[at]] != row
            used_by[barred[at]] = row
        for slot in range(length):
            item, explores = EMPTY, uniform(key, slot) < rate
            while free > filled and (item == EMPTY or used_by[item] == row):
                if explores:
                    item, draws = released[below(key, draws, len(released))], draws + 1
                elif next_best < pool.shape[1]:
                    item, next_best = pool[row, next_best], next_best + 1
                else:
                    break
            if item != EMPTY and used_by[item] != row:
                used_by[item], playlists[row, filled] = row, item
                filled += 1
    return playlists
