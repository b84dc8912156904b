"""Changes to playlists held as (listeners, length) matrices with `EMPTY` after each row's end."""

from typing import Any

import numpy as np

from recloop_recommenders.compiled import inline_kernel, kernel
from recloop_schemas.arrays import EMPTY, Floats, Int32s, Int64s


@kernel
def demote(pool: Int32s, penalties: Floats, length: int) -> Int32s:
    """Add each penalty to its position, sort stably and keep `length`. An infinite penalty drops its item."""
    rows, width = pool.shape
    playlists, keys = np.full((rows, length), EMPTY, np.int32), np.empty(width)
    for row in range(rows):
        for at in range(width):
            keys[at] = np.inf if pool[row, at] == EMPTY else at + penalties[row, at]
        # Counting the keys ahead of each has no branches, and on short lists beats a sort several times over.
        for at in range(width):
            key, ahead = keys[at], 0
            for other in range(width):
                ahead += (keys[other] < key) | ((keys[other] == key) & (other < at))
            if ahead < length and key < np.inf:
                playlists[row, ahead] = pool[row, at]
    return playlists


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


@inline_kernel
def _holds(items: Int32s, start: int, stop: Any, item: int) -> bool:
    found = False
    for at in range(start, stop):
        found |= items[at] == item
    return found
