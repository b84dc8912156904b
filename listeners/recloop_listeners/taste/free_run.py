"""Listeners left to themselves, with no recommender."""

from collections.abc import Iterable, Iterator

import numpy as np

from recloop_listeners.taste.protocol import Taste, TasteLog
from recloop_recommenders.context import Context, Past
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_schemas.data.arrays import Int64s, Ragged

ENOUGH_PLAYS, MOST_RUNS = 250_000, 10


def free_runs(taste: Taste, log: TasteLog, counts: Int64s, seed: int = 0) -> Iterator[Ragged]:
    """Each person's next `counts[person]` plays after the log that `taste` was fitted on.

    A few plays vary much from run to run, so they are drawn several times.
    """
    people, past = np.arange(len(counts), dtype=np.int32), Past(log.catalogue, log.histories)
    for number in range(np.clip(ENOUGH_PLAYS // counts.sum(), 1, MOST_RUNS)):
        keys = listener_keys(seed, Purpose.TASTE, -1 - number, people)
        yield taste.draw(counts.astype(np.int32), Context(past, Ragged.empty(len(people)), keys, people))


def distinct_pairs(*parts: Ragged) -> int:
    """How many pairs of a person and an item the parts have between them."""
    pairs = np.sort(np.concatenate([plays.owners() << 32 | plays.values for plays in parts]))
    return int(np.count_nonzero(np.diff(pairs, prepend=-1)))


def repeat_share(past: Ragged, futures: Iterable[Ragged]) -> float:
    """Of a future's plays, those of an item that the person has played before, on average."""
    known = distinct_pairs(past)
    return float(
        np.mean([1 - (distinct_pairs(past, plays) - known) / len(plays.values) for plays in futures])
    )
