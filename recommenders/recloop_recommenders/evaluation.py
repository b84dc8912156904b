"""The prefixes of held-out sessions, as queries."""

from collections.abc import Iterator

import numpy as np

from recloop_schemas.data.arrays import Int32s, Ragged, offsets_of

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
