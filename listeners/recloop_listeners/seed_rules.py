"""The ways to draw a seed. Each gives a (listeners, length) matrix, with `EMPTY` after a short seed."""

import numpy as np

from recloop_recommenders.compiled import kernel
from recloop_recommenders.draws import below
from recloop_recommenders.ranking import rank
from recloop_schemas.data.arrays import EMPTY, Flags, Int32s, Int64s, Ragged, UInt64s
from recloop_schemas.settings.run import SeedSettings


def draw_seeds(
    settings: SeedSettings, real: Ragged, released: Flags, listeners: Int32s, keys: UInt64s
) -> Int32s:
    """By the rule that `seeds.first` names, if it needs no taste model."""
    if settings.first == "catalogue":
        return from_catalogue(np.flatnonzero(released), keys, settings.length)
    rule = from_session if settings.first == "session" else most_played
    return rule(real.offsets, real.values, listeners, keys, settings.length)


@kernel
def from_catalogue(items: Int64s, keys: UInt64s, length: int) -> Int32s:
    """Independent uniform draws."""
    seeds = np.empty((len(keys), length), np.int32)
    for row in range(len(keys)):
        for slot in range(length):
            seeds[row, slot] = items[below(keys[row], slot, len(items))]
    return seeds


@kernel
def from_session(offsets: Int64s, plays: Int32s, listeners: Int32s, keys: UInt64s, length: int) -> Int32s:
    """Consecutive plays of the real session, from a uniform start."""
    seeds = np.full((len(keys), length), EMPTY, np.int32)
    for row, listener in enumerate(listeners):
        available = offsets[listener + 1] - offsets[listener]
        taken = min(length, available)
        start = offsets[listener] + below(keys[row], 0, available - taken + 1)
        for slot in range(taken):
            seeds[row, slot] = plays[start + slot]
    return seeds


@kernel
def most_played(offsets: Int64s, plays: Int32s, listeners: Int32s, keys: UInt64s, length: int) -> Int32s:
    """The real session's most played items, ties broken at random."""
    seeds = np.full((len(keys), length), EMPTY, np.int32)
    if len(listeners) == 0:
        return seeds
    counts = np.zeros(plays[offsets[listeners.min()] : offsets[listeners.max() + 1]].max() + 1, np.int64)
    for row, listener in enumerate(listeners):
        session = plays[offsets[listener] : offsets[listener + 1]]
        items, found = np.empty(len(session), np.int32), 0
        for item in session:
            items[found] = item
            found += counts[item] == 0
            counts[item] += 1
        rank(items[:found], counts[items[:found]], keys[row], seeds[row])
        counts[items[:found]] = 0
    return seeds
