"""The two ways of cutting sessions into training steps. Neither pads, and neither copies a prefix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recloop_schemas.data.arrays import Floats, Int32s, Int64s, Ragged, offsets_of

FRESH = -1
"""In `Batch.carry`: the lane starts a session."""

STEPS_PER_DRAW = 256


class Batch(NamedTuple):
    inputs: Int32s  # (rows, length)
    targets: Int32s  # (rows, length): the play after each input
    carry: Int64s  # (rows,): the row of the batch before that this one continues, or FRESH


def lane_batches(sessions: Ragged, size: int) -> Iterator[Batch]:
    """GRU4Rec's batches: `size` lanes each advance a session by one play, and then take the next session."""
    waiting = np.flatnonzero(sessions.lengths > 1)
    at = last = np.zeros(size, np.int64)
    while True:
        carry = np.arange(len(at))
        idle = np.flatnonzero(at == last)
        entering, waiting = waiting[: len(idle)], waiting[len(idle) :]
        refilled = idle[: len(entering)]
        at, last = at.copy(), last.copy()
        at[refilled], last[refilled] = sessions.offsets[entering], sessions.offsets[entering + 1] - 1
        carry[refilled] = FRESH
        busy = at < last
        if not busy.any():
            return
        at, last = at[busy], last[busy]
        yield Batch(sessions.values[at, None], sessions.values[at + 1, None], carry[busy])
        at += 1


def lone_steps(sessions: Ragged, size: int, targets: int) -> float:
    """About how long the longest lane runs on alone, in an epoch of `targets` that starts with `sessions`."""
    inputs = sessions.lengths - 1
    return max(0, float((offsets_of(inputs)[:-1] / size + inputs).max(initial=0)) - targets / size)


def piece_batches(sessions: Ragged, size: int, context: int, random: np.random.Generator) -> Iterator[Batch]:
    """Shuffled batches of about `size` plays, each from sessions of one length.

    A session with more than `context` inputs is cut into pieces, so every play is a target exactly once.
    """
    starts, lengths = _pieces(sessions, context)
    groups = []
    for length in np.flatnonzero(np.bincount(lengths)):
        alike = random.permutation(starts[lengths == length])
        rows = max(1, round(size / length))
        groups += [(length, alike[first : first + rows]) for first in range(0, len(alike), rows)]
    for number in random.permutation(len(groups)):
        length, firsts = groups[number]
        at = firsts[:, None] + np.arange(length)
        yield Batch(sessions.values[at], sessions.values[at + 1], np.full(len(firsts), FRESH))


def _pieces(sessions: Ragged, context: int) -> tuple[Int64s, Int64s]:
    """Where each piece's inputs start among the plays, and how many they are."""
    counts = -(-(sessions.lengths - 1) // context)
    owners = np.repeat(np.arange(len(sessions)), counts)
    starts = sessions.offsets[owners] + (np.arange(len(owners)) - offsets_of(counts)[owners]) * context
    return starts, np.minimum(context, sessions.offsets[owners + 1] - 1 - starts)


def negative_draws(weights: Floats, count: int, random: np.random.Generator) -> Iterator[Int32s]:
    """Without end, `count` items drawn with replacement in proportion to `weights`."""
    items, chances = np.arange(len(weights), dtype=np.int32), weights / weights.sum()
    while True:
        # Shuffled multinomial counts are independent draws, at a fraction of the cost of searching for each.
        drawn = np.repeat(items, random.multinomial(count * STEPS_PER_DRAW, chances))
        yield from random.permutation(drawn).reshape(STEPS_PER_DRAW, count)
