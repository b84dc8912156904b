"""The two ways of cutting sessions into training steps. Neither pads, and neither copies a prefix."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.compiled import kernel
from recloop_schemas.data.arrays import Floats, Int32s, Int64s, Ragged, offsets_of

FRESH = -1
"""In `Batches.carry`: the lane starts a session."""


class Batches(NamedTuple):
    """Several batches, one after the other. Each has whole sessions, or pieces of them, of one length."""

    inputs: Int32s  # (plays,)
    targets: Int32s  # (plays,): the play after each input
    carry: Int64s  # (plays,): in lanes, the row of the batch before that this one continues, or FRESH
    offsets: Int64s  # (batches + 1,): where each starts among the plays
    lengths: Int64s  # (batches,)


class Steps(NamedTuple):
    batches: Batches
    negatives: Int32s  # (steps, negatives)
    windows: Int64s  # (plays,): where each play's dropout masks start
    rates: Floats  # (steps, 2): of the items' optimiser, and of the layers'

    def each(self) -> Iterator[list[NDArray[Any]]]:
        """A step's (sessions, length) inputs, and its targets, negatives, carry, windows and rates."""
        inputs, targets, carry, offsets, lengths = self.batches
        for step, plays in enumerate(map(slice, offsets, offsets[1:])):
            played, rates = inputs[plays].reshape(-1, lengths[step]), self.rates[step].astype(np.float32)
            yield [played, targets[plays], self.negatives[step], carry[plays], self.windows[plays], rates]


def lane_batches(sessions: Ragged, size: int, steps: int) -> Iterator[Batches]:
    """GRU4Rec's batches, `steps` at a time. Each of `size` lanes goes through a session, then the next."""
    lanes, waiting = np.zeros((size, 2), np.int64), 0
    while len(lanes):
        at, carry, sizes, lanes, waiting = _advance(sessions.offsets, lanes, waiting, steps)
        if len(sizes):
            yield Batches(
                sessions.values[at], sessions.values[at + 1], carry, offsets_of(sizes), np.ones_like(sizes)
            )


@kernel
def _advance(
    offsets: Int64s, lanes: Int64s, waiting: int, steps: int
) -> tuple[Int64s, Int64s, Int64s, Int64s, int]:
    """A lane has the place of its next input and that of its session's last play. Idle lanes are dropped."""
    places, carry = np.empty(steps * len(lanes), np.int64), np.empty(steps * len(lanes), np.int64)
    sizes, plays = np.zeros(steps, np.int64), 0
    for step in range(steps):
        for lane in range(len(lanes)):
            at, last, source = lanes[lane, 0], lanes[lane, 1], lane
            while at >= last and waiting < len(offsets) - 1:
                at, last, source = offsets[waiting], offsets[waiting + 1] - 1, FRESH
                waiting += 1
            if at < last:
                places[plays], carry[plays] = at, source
                lanes[sizes[step], 0], lanes[sizes[step], 1] = at + 1, last
                sizes[step] += 1
                plays += 1
        lanes = lanes[: sizes[step]]
    return places[:plays], carry[:plays], sizes[: np.count_nonzero(sizes)], lanes, waiting


def lone_steps(sessions: Ragged, size: int, targets: int) -> float:
    """About how long the longest lane runs on alone, in an epoch of `targets` that starts with `sessions`."""
    inputs = sessions.lengths - 1
    return max(0, float((offsets_of(inputs)[:-1] / size + inputs).max(initial=0)) - targets / size)


def piece_batches(
    sessions: Ragged, size: int, steps: int, context: int, random: np.random.Generator
) -> Iterator[Batches]:
    """Shuffled batches of about `size` plays, `steps` at a time, each from sessions of one length.

    A session with more than `context` inputs is cut into pieces, so every play is a target exactly once.
    """
    starts, lengths = _pieces(sessions, context)
    groups = []
    for length in np.flatnonzero(np.bincount(lengths)):
        alike = random.permutation(starts[lengths == length])
        rows = max(1, round(size / length))
        groups += [(length, alike[first : first + rows]) for first in range(0, len(alike), rows)]
    order = random.permutation(len(groups))
    for first in range(0, len(order), steps):
        chosen = [groups[number] for number in order[first : first + steps]]
        places = [(firsts[:, None] + np.arange(length)).ravel() for length, firsts in chosen]
        at, offsets = np.concatenate(places), offsets_of(np.array(list(map(len, places))))
        lengths = np.array([length for length, _ in chosen])
        yield Batches(sessions.values[at], sessions.values[at + 1], np.full(len(at), FRESH), offsets, lengths)


def _pieces(sessions: Ragged, context: int) -> tuple[Int64s, Int64s]:
    """Where each piece's inputs start among the plays, and how many they are."""
    counts = -(-(sessions.lengths - 1) // context)
    owners = np.repeat(np.arange(len(sessions)), counts)
    starts = sessions.offsets[owners] + (np.arange(len(owners)) - offsets_of(counts)[owners]) * context
    return starts, np.minimum(context, sessions.offsets[owners + 1] - 1 - starts)


def every_item(items: int) -> Callable[[int], Int32s]:
    """In place of `negative_draws`, for a softmax over the whole catalogue."""
    return lambda steps: np.tile(np.arange(items, dtype=np.int32), (steps, 1))


def negative_draws(weights: Floats, count: int, random: np.random.Generator) -> Callable[[int], Int32s]:
    """For any number of steps, `count` items each, drawn with replacement in proportion to `weights`."""
    chances, aliases = _alias_table(weights * (len(weights) / weights.sum()))
    return lambda steps: _draw(chances, aliases, random.random(steps * count)).reshape(steps, count)


@kernel
def _alias_table(sizes: Floats) -> tuple[NDArray[np.float32], Int32s]:
    """Walker's: each item has a cell of size 1, whose part beyond the item's own chance goes to its alias."""
    aliases = np.arange(len(sizes), dtype=np.int32)
    small, large = list(np.flatnonzero(sizes < 1)), list(np.flatnonzero(sizes >= 1))
    while small and large:
        item = small.pop()
        aliases[item] = large[-1]
        sizes[large[-1]] -= 1 - sizes[item]
        if sizes[large[-1]] < 1:
            small.append(large.pop())
    return sizes.astype(np.float32), aliases


@kernel
def _draw(chances: NDArray[np.float32], aliases: Int32s, draws: Floats) -> Int32s:
    items = np.empty(len(draws), np.int32)
    for at in range(len(draws)):
        place = draws[at] * len(chances)
        cell = np.uint32(place)
        alias = aliases[cell]
        items[at] = alias + (place - cell < chances[cell]) * (cell - alias)  # with no branch to mispredict
    return items
