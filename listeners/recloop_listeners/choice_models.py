"""Which items of a playlist a listener plays. Each has its entry in `recloop_schemas.settings`."""

from dataclasses import dataclass

import numpy as np

from recloop_recommenders.compiled import in_parallel, kernel
from recloop_recommenders.context import ChoiceContext, Context
from recloop_recommenders.draws import uniform
from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s, UInt64s
from recloop_schemas.settings.choice_models import (
    CascadeSettings,
    DecaySettings,
    TasteChoiceSettings,
    TopSettings,
    UniformSettings,
)


@dataclass
class Uniform:
    settings: UniformSettings

    def choose(self, playlists: Int32s, slots: Int32s, keys: UInt64s, context: Context) -> Flags:
        return _uniform(playlists, slots, keys)


@dataclass
class Top:
    settings: TopSettings

    def choose(self, playlists: Int32s, slots: Int32s, keys: UInt64s, context: Context) -> Flags:
        chosen: Flags = (np.arange(playlists.shape[1], dtype=np.int32) < slots[:, None]) & (
            playlists != EMPTY
        )
        return chosen


@dataclass
class Decay:
    settings: DecaySettings

    def choose(self, playlists: Int32s, slots: Int32s, keys: UInt64s, context: Context) -> Flags:
        return _decay(
            playlists, slots, keys, np.exp(-self.settings.rate * np.arange(playlists.shape[1], dtype=float))
        )


@dataclass
class Cascade:
    settings: CascadeSettings

    def choose(self, playlists: Int32s, slots: Int32s, keys: UInt64s, context: Context) -> Flags:
        return _cascade(playlists, slots, keys, self.settings.play, self.settings.leave)


@dataclass
class ByTaste:
    settings: TasteChoiceSettings

    def choose(self, playlists: Int32s, slots: Int32s, keys: UInt64s, context: ChoiceContext) -> Flags:
        assert context.appeal is not None, "the settings see to a taste model"
        attention = np.log2(np.arange(playlists.shape[1]) + 2.0) ** -self.settings.attention
        appeal, chosen = context.appeal, np.zeros(playlists.shape, np.bool_)

        def work(rows: slice) -> None:
            odds = attention * appeal[rows] ** self.settings.sensitivity
            chosen[rows] = _by_odds(
                playlists[rows], slots[rows], keys[rows], odds, float(self.settings.own_music)
            )

        in_parallel(len(playlists), work)
        return chosen


@kernel
def _by_odds(playlists: Int32s, slots: Int32s, keys: UInt64s, odds: Floats, own_music: float) -> Flags:
    chosen, reach = np.zeros(playlists.shape, np.bool_), np.empty(playlists.shape[1])
    for row, length in enumerate(_lengths(playlists)):
        total, changed = 0.0, True
        for draw in range(slots[row]):
            if changed:
                total = 0.0
                for rank in range(length):
                    total += 0.0 if chosen[row, rank] else odds[row, rank]
                    reach[rank] = total
            point, passed = uniform(keys[row], draw) * (total + own_music), 0
            changed = point < total
            if changed:
                for rank in range(length):
                    passed += reach[rank] <= point
                chosen[row, passed] = True
    return chosen


@kernel
def _lengths(playlists: Int32s) -> Int32s:
    lengths = np.zeros(len(playlists), np.int32)
    for row in range(len(playlists)):
        length = playlists.shape[1]
        while length and playlists[row, length - 1] == EMPTY:
            length -= 1
        lengths[row] = length
    return lengths


@kernel
def _uniform(playlists: Int32s, slots: Int32s, keys: UInt64s) -> Flags:
    """Takes each item with chance (slots left) / (items left), which makes all sets equally likely."""
    chosen = np.zeros(playlists.shape, np.bool_)
    for row, length in enumerate(_lengths(playlists)):
        wanted = np.int64(slots[row])
        for rank in range(length):
            taken = int(uniform(keys[row], rank) * (length - rank)) < wanted
            chosen[row, rank] = taken
            wanted -= taken
    return chosen


@kernel
def _decay(playlists: Int32s, slots: Int32s, keys: UInt64s, weights: Floats) -> Flags:
    chosen = np.zeros(playlists.shape, np.bool_)
    reach = np.empty(playlists.shape[1])
    for row, length in enumerate(_lengths(playlists)):
        best = 0  # Weights are taken relative to the best rank left, so that steep decay cannot underflow.
        for draw in range(min(slots[row], length)):
            while chosen[row, best]:
                best += 1
            left, total = chosen[row, best:length], 0.0
            for at in range(len(left)):
                total += weights[at] * (not left[at])
                reach[at] = total
            point, passed = uniform(keys[row], draw) * total, 0
            for at in range(len(left)):
                passed += reach[at] <= point
            left[passed] = True
    return chosen


@kernel
def _cascade(playlists: Int32s, slots: Int32s, keys: UInt64s, play: float, leave: float) -> Flags:
    chosen = np.zeros(playlists.shape, np.bool_)
    for row, length in enumerate(_lengths(playlists)):
        wanted = np.int64(slots[row])
        for rank in range(length if wanted else 0):
            chosen[row, rank] = uniform(keys[row], 2 * rank) < play
            wanted -= chosen[row, rank]
            if wanted == 0 or uniform(keys[row], 2 * rank + 1) < leave:
                break
    return chosen
