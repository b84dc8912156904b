"""Rerankers turn a model's best items, the pool, into playlists."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_recommenders.compiled import kernel
from recloop_recommenders.draws import below, mix, uniform
from recloop_recommenders.editing import demote
from recloop_schemas.arrays import EMPTY, Floats, Int32s, Int64s, Ragged, UInt64s
from recloop_schemas.components import (
    ArtistCapSettings,
    ConsumptionSettings,
    ExploreSettings,
    ExposureSettings,
    GroupSettings,
)
from recloop_schemas.dataset import Catalogue


@dataclass(frozen=True, eq=False)
class RerankContext:
    """What a reranker may go by. Rows match those of the pool."""

    catalogue: Catalogue
    seeds: Ragged
    keys: UInt64s
    """A random key per row, for `draws.uniform(key, n)`."""
    exposure: Int32s
    """Per item, the playlists that held it in the previous round. All zeros before round 2."""
    played: Callable[[], Int32s]
    """Gives each row's simulated plays so far, padded with `EMPTY`. There are none in the accuracy test."""
    exclude_seed: bool = False


class Reranker(Protocol):
    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        """A (rows, length) matrix of distinct items. Both it and the pool have `EMPTY` after a row's end."""


class ExposureReranker:
    def __init__(self, settings: ExposureSettings) -> None:
        self._weight = settings.weight
        self._counts: Int32s | None = None

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        if context.exposure is not self._counts:
            self._counts, self._penalties = context.exposure, self._weight * np.log(context.exposure.clip(1))
        return demote(pool, self._penalties.take(pool), length)


@dataclass
class ConsumptionReranker:
    settings: ConsumptionSettings

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        times = _times_played(pool, context.played(), len(context.catalogue))
        return demote(pool, self.settings.weight * times, length)


@dataclass
class ArtistCapReranker:
    """Items with no artist are never capped."""

    settings: ArtistCapSettings

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        return _cap(pool, context.catalogue.artists, self.settings.cap, length)


class GroupReranker:
    def __init__(self, settings: GroupSettings) -> None:
        self._settings = settings
        self._penalties: Floats | None = None

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        if self._penalties is None:
            members = pc.is_in(
                context.catalogue.attribute(self._settings.attribute), pa.array(self._settings.values)
            )
            self._penalties = float(self._settings.weight) * members.to_numpy()
        return demote(pool, self._penalties.take(pool), length)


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
            len(context.catalogue),
            self.settings.rate,
            length,
        )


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


@kernel
def _cap(pool: Int32s, artists: Int32s, cap: int, length: int) -> Int32s:
    playlists = np.full((len(pool), length), EMPTY, np.int32)
    taken = np.zeros(len(artists) + 1, np.int32)  # by artist; the last cell is EMPTY's
    for row in range(len(pool)):
        filled = 0
        for item in pool[row]:
            if item == EMPTY or filled == length:
                break
            if artists[item] == EMPTY or taken[artists[item]] < cap:
                taken[artists[item]] += 1
                playlists[row, filled] = item
                filled += 1
        for at in range(filled):
            taken[artists[playlists[row, at]]] = 0
    return playlists


@kernel
def _explore(
    pool: Int32s, barred_offsets: Int64s, barred: Int32s, keys: UInt64s, items: int, rate: float, length: int
) -> Int32s:
    playlists = np.full((len(pool), length), EMPTY, np.int32)
    used_by = np.full(items, -1, np.int32)
    for row in range(len(pool)):
        key = mix(keys[row], -2)  # a stream apart from the one that a random model draws from
        free, filled, next_best, draws = items, 0, 0, length
        for at in range(barred_offsets[row], barred_offsets[row + 1]):
            free -= used_by[barred[at]] != row
            used_by[barred[at]] = row
        for slot in range(length):
            item, explores = EMPTY, uniform(key, slot) < rate
            while free > filled and (item == EMPTY or used_by[item] == row):
                if explores:
                    item, draws = below(key, draws, items), draws + 1
                elif next_best < pool.shape[1]:
                    item, next_best = pool[row, next_best], next_best + 1
                else:
                    break
            if item != EMPTY and used_by[item] != row:
                used_by[item], playlists[row, filled] = row, item
                filled += 1
    return playlists
