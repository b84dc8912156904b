"""Next-item accuracy, with every prefix of every held-out session as a query."""

from collections.abc import Iterator

import numpy as np

from recloop_recommenders.context import Past
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.protocol import Queries
from recloop_schemas.data.arrays import Int32s, Ragged, offsets_of

CUTOFF = 20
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


def next_item_accuracy(
    pipeline: Pipeline, past: Past, test: Ragged, cutoff: int = CUTOFF, length: int = 0
) -> tuple[float, float]:
    """Hit rate and mean reciprocal rank of the next play, in the first `cutoff` slots of each playlist.

    A reranker's first slots can depend on the playlist's `length`, which is otherwise `cutoff`.
    """
    session, lengths = prefixes(test)
    targets = test.values[test.offsets[session] + lengths]
    keys = listener_keys(pipeline.seed, Purpose.ACCURACY, 0, np.arange(len(session), dtype=np.int32))
    hits_by_rank = np.zeros(cutoff, np.int64)
    for rows, queries in prefix_batches(test, session, lengths):
        playlists, _ = pipeline.playlists(Queries(queries, keys[rows]), max(length, cutoff), past)
        hits_by_rank += (playlists[:, :cutoff] == targets[rows, None]).sum(axis=0)
    reciprocal_ranks = (hits_by_rank / np.arange(1, cutoff + 1)).sum()
    return float(hits_by_rank.sum() / len(session)), float(reciprocal_ranks / len(session))
