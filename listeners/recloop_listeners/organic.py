"""Listening that does not come from the playlist, and how it shares a round's slots with that which does."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.compiled import kernel
from recloop_recommenders.draws import below, uniform
from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s, Int64s, Ragged, UInt64s
from recloop_schemas.settings.run import ListeningSettings


def organic_plays(
    settings: ListeningSettings, real: Ragged, listeners: Int32s, keys: Callable[[], UInt64s]
) -> Int32s:
    """(listeners, slots): the play in each organic slot, and `EMPTY` where the playlist is to fill it."""
    slots = np.full((len(listeners), settings.listens), EMPTY, np.int32)
    if settings.adoption < 1:
        _draw_organic(
            slots, real.offsets, real.values, listeners, keys(), settings.adoption, settings.organic_own
        )
    return slots


def unfilled_slots(organic: Int32s, chosen: Flags) -> Flags:
    """The playlist's slots that are left when the chosen items have taken the first."""
    empty = organic == EMPTY
    unfilled: Flags = empty & (empty.cumsum(axis=1) > chosen.sum(axis=1, keepdims=True))
    return unfilled


def taste_fit(playlists: Int32s, appeal: Floats | None) -> NDArray[np.float32]:
    """Each playlist's mean of appeal / (1 + appeal).

    NaN for an empty one, or where listeners have no taste.
    """
    if appeal is None:
        return np.full(len(playlists), np.nan, np.float32)
    with np.errstate(invalid="ignore"):
        fit: Floats = (appeal / (1 + appeal)).sum(axis=1) / np.count_nonzero(playlists != EMPTY, axis=1)
    return fit.astype(np.float32)


@kernel
def _draw_organic(
    slots: Int32s,
    offsets: Int64s,
    plays: Int32s,
    listeners: Int32s,
    keys: UInt64s,
    adoption: float,
    own: float,
) -> None:
    for row, listener in enumerate(listeners):
        for slot in range(slots.shape[1]):
            if uniform(keys[row], 3 * slot) >= adoption:
                # A uniform draw from all real plays is a draw by real popularity.
                start, stop = 0, len(plays)
                if uniform(keys[row], 3 * slot + 1) < own:
                    start, stop = offsets[listener], offsets[listener + 1]
                slots[row, slot] = plays[start + below(keys[row], 3 * slot + 2, stop - start)]


@kernel
def fill_slots(
    organic: Int32s, playlists: Int32s, chosen: Flags
) -> tuple[tuple[Int64s, Int32s], tuple[Int64s, Int32s]]:
    """The listens and the positions of the organic ones, each as (offsets, values). Unfilled slots vanish."""
    rows, slots = organic.shape
    offsets, listens = np.zeros(rows + 1, np.int64), np.empty(rows * slots, np.int32)
    organic_offsets, positions = np.zeros(rows + 1, np.int64), np.empty(rows * slots, np.int32)
    picks = np.empty(playlists.shape[1] + 1, np.int32)
    heard = organics = 0
    for row in range(rows):
        picked = used = 0
        for rank in range(playlists.shape[1]):
            picks[picked] = playlists[row, rank]
            picked += chosen[row, rank]
        for slot in range(slots):
            if organic[row, slot] != EMPTY:
                listens[heard], positions[organics] = organic[row, slot], heard - offsets[row] + 1
                heard, organics = heard + 1, organics + 1
            elif used < picked:
                listens[heard] = picks[used]
                heard, used = heard + 1, used + 1
        offsets[row + 1], organic_offsets[row + 1] = heard, organics
    return (offsets, listens[:heard]), (organic_offsets, positions[:organics].copy())
