"""Changes to playlists held as (listeners, length) matrices with `EMPTY` after each row's end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.compiled import in_parallel, inline_kernel, kernel, thread_zeros
from recloop_recommenders.protocol import Ranking
from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s, Int64s, Spans


def demote(pool: Int32s, penalties: Floats, length: int) -> Int32s:
    """Add each penalty to its position, sort stably and keep `length`. An infinite penalty drops its item."""
    playlists = np.full((len(pool), length), EMPTY, np.int32)
    in_parallel(len(pool), lambda rows: _demote(pool[rows], penalties[rows], playlists[rows]))
    return playlists


@kernel
def _demote(pool: Int32s, penalties: Floats, playlists: Int32s) -> None:
    """Counts the keys below each, which needs no branches and on short lists beats a sort."""
    width = pool.shape[1]
    keys = np.full(-(-width // 16) * 16, np.inf)  # a whole number of vectors
    for row in range(len(pool)):
        for at in range(width):
            keys[at] = np.inf if pool[row, at] == EMPTY else at + penalties[row, at]
        for at in range(width):
            key, place = keys[at], 0
            for other in range(len(keys)):
                place += keys[other] < key
            while place < playlists.shape[1] and playlists[row, place] != EMPTY:  # taken by an equal key
                place += 1
            if place < playlists.shape[1] and key < np.inf:
                playlists[row, place] = pool[row, at]


@kernel
def without(pool: Int32s, offsets: Int64s, unwanted: Int32s, length: int) -> Int32s:
    """The first `length` items of each row that are not in that row of the ragged (offsets, unwanted)."""
    playlists = np.full((len(pool), length), EMPTY, np.int32)
    for row in range(len(pool)):
        filled = 0
        for item in pool[row]:
            if filled < length and not _holds(unwanted, offsets[row], offsets[row + 1], item):
                playlists[row, filled] = item
                filled += 1
    return playlists


@kernel
def append_new(playlists: Int32s, padding: Int32s) -> Int32s:
    """Fill each row's empty slots with the first items of its padding that it lacks."""
    padded, length = playlists.copy(), playlists.shape[1]
    for row in range(len(padded)):
        playlist = padded[row]
        if playlist[-1] == EMPTY:
            own = filled = np.count_nonzero(playlist != EMPTY)
            for item in padding[row]:
                if filled < length and not _holds(playlist, 0, own, item):
                    playlist[filled] = item
                    filled += 1
    return padded


@kernel
def scores_of(playlists: Int32s, pool: Int32s, scores: Floats) -> Floats:
    """Each item's score in the same row of the pool; -inf for an empty slot or an item not in it."""
    found, width = np.full(playlists.shape, -np.inf), pool.shape[1]
    for row in range(len(playlists)):
        at = 0  # The search goes on from the last find, so a playlist in the pool's order takes one pass.
        for slot, item in enumerate(playlists[row]):
            for _ in range(0 if item == EMPTY else width):
                if pool[row, at] == item:
                    found[row, slot] = scores[row, at]
                    break
                at = at + 1 if at + 1 < width else 0
    return found


def only(ranking: Ranking, wanted: Flags, length: int) -> Ranking:
    """Each row's first `length` items that are wanted."""
    unwanted = ~wanted[ranking.items] | (ranking.items == EMPTY)
    places = np.argsort(unwanted, axis=1, kind="stable")[:, :length]
    items = np.take_along_axis(np.where(unwanted, np.int32(EMPTY), ranking.items), places, axis=1)
    return Ranking(
        items, None if ranking.scores is None else np.take_along_axis(ranking.scores, places, axis=1)
    )


def occurrences(values: Int32s, plays: Spans, size: int, labels: Int32s | None = None) -> Floats:
    """How often each value occurs in its row of `plays`, or among their `labels`. Values lie below `size`."""
    return _occurrences(values, plays, np.argsort(plays.starts, kind="stable"), size, labels)


@kernel
def _occurrences(values: Int32s, plays: Spans, order: Int64s, size: int, labels: Int32s | None) -> Floats:
    """In `order`, the rows of one person come together, and their plays are counted once."""
    times = np.empty(values.shape)
    counts = np.zeros(size + 1, np.int32)  # by value + 1, so that EMPTY has a cell
    start = stop = 0
    for row in order:
        if (start, stop) != (plays.starts[row], plays.stops[row]):
            for item in plays.values[start:stop]:
                counts[np.uint32((item if labels is None else labels[item]) + 1)] = 0
            start, stop = plays.starts[row], plays.stops[row]
            for item in plays.values[start:stop]:
                counts[np.uint32((item if labels is None else labels[item]) + 1)] += 1
        for at in range(values.shape[1]):
            times[row, at] = counts[np.uint32(values[row, at] + 1)]
    return times


def ranking_kept(playlists: Int32s, pool: Int32s, items: int) -> NDArray[np.float32]:
    """How many of the pool's first d items are among the playlist's first d, over all depths d, as a share.

    It is NaN for an empty pool.
    """
    return _ranking_kept(playlists, pool, thread_zeros(items))


@kernel
def _ranking_kept(playlists: Int32s, pool: Int32s, depths: Int64s) -> NDArray[np.float32]:
    kept, length = np.empty(len(pool), np.float32), playlists.shape[1]
    for row in range(len(pool)):
        found = most = 0
        for rank in range(length):
            if pool[row, rank] != EMPTY:
                depths[pool[row, rank]] = length - rank  # at how many it counts
                most += length - rank
        for rank in range(length):
            if playlists[row, rank] != EMPTY:
                found += min(length - rank, depths[playlists[row, rank]])
        for rank in range(length):
            depths[pool[row, rank]] = 0
        kept[row] = found / most
    return kept


@inline_kernel
def _holds(items: Int32s, start: int, stop: Any, item: int) -> bool:
    found = False
    for at in range(start, stop):
        found |= items[at] == item
    return found
