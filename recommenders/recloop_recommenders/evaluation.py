"""Next-item accuracy, with every prefix of every held-out session as a query."""

from collections.abc import Iterator

import numpy as np

from recloop_recommenders.answering import Answerer
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_recommenders.protocol import Queries, Recommender
from recloop_schemas.arrays import Int32s, Ragged, offsets_of

BATCH_QUERIES, BATCH_ITEMS = 2048, 1 << 22


def prefixes(sessions: Ragged) -> tuple[Int32s, Int32s]:
    """Every prefix that has a next play, as (session, prefix length)."""
    counts = sessions.lengths - 1
    session = np.repeat(np.arange(len(sessions), dtype=np.int32), counts)
    return session, (np.arange(len(session)) - offsets_of(counts)[session] + 1).astype(np.int32)


def prefix_batches(sessions: Ragged, session: Int32s, lengths: Int32s) -> Iterator[tuple[slice, Ragged]]:
    """The prefixes spelled out, in batches, since those of one long session fill memory quadratically."""
    ends, start = np.cumsum(lengths, dtype=np.int64), 0
    while start < len(session):
        fitting = int(np.searchsorted(ends, ends[start] + BATCH_ITEMS))
        rows = slice(start, min(fitting, start + BATCH_QUERIES))
        yield rows, sessions.take(session[rows], lengths[rows])
        start = rows.stop


def next_item_accuracy(model: Recommender, test: Ragged, seed: int, cutoff: int = 20) -> tuple[float, float]:
    """Hit rate and mean reciprocal rank of the next play, among the model's best `cutoff` items."""
    session, lengths = prefixes(test)
    targets = test.values[test.offsets[session] + lengths]
    keys = listener_keys(seed, Purpose.ACCURACY, 0, np.arange(len(session), dtype=np.int32))
    answerer, hits_by_rank = Answerer(model, int(test.values.max()) + 1, seed), np.zeros(cutoff, np.int64)
    for rows, queries in prefix_batches(test, session, lengths):
        playlists = answerer.answer(Queries(queries, keys[rows]), cutoff)
        hits_by_rank += (playlists == targets[rows, None]).sum(axis=0)
    reciprocal_ranks = (hits_by_rank / np.arange(1, cutoff + 1)).sum()
    return float(hits_by_rank.sum() / len(session)), float(reciprocal_ranks / len(session))
