"""Sessions as a dataset, and in figures."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.drops import Drops
from recloop_ingest.sessions.cutting import SessionTable
from recloop_schemas.data.arrays import Ragged, gini, offsets_of
from recloop_schemas.data.dataset import Catalogue, Dataset, RealSessions
from recloop_schemas.data.ingest_report import Lengths


def as_dataset(sessions: SessionTable, catalogue: pa.Table, drops: Drops) -> Dataset:
    """The catalogue is what was played in training, and held-out sessions keep to it."""
    train, test = sessions.keep_sessions(~sessions.held_out), sessions.keep_sessions(sessions.held_out)
    known = np.bincount(train.items, minlength=len(catalogue)) > 0
    ids, items = catalogue["item_id"], test.items
    unseen = "held-out plays of items unseen in training"
    drops.add_flagged(unseen, ~known[items], lambda play: f"item {ids[items[play]]}")
    test = test.keep_plays(known[items])
    drops.add_flagged("held-out sessions left with one play", test.lengths == 1, test.name)
    # Losing its last play can move a session.
    test = test.keep_sessions(test.lengths > 1).in_order()
    numbers = (np.cumsum(known) - 1).astype(np.int32)

    def real(part: SessionTable) -> RealSessions:
        plays = Ragged(offsets_of(part.lengths), numbers[part.items])
        return RealSessions(part.ids, plays, np.array(part.times), part.users)

    return Dataset(Catalogue(catalogue.filter(known).combine_chunks()), real(train), real(test))


def statistics(sessions: SessionTable, catalogue: pa.Table) -> dict[str, Any]:
    counts = np.bincount(sessions.items, minlength=len(catalogue))
    plays, lengths = counts[counts > 0], sessions.lengths
    return {
        "events": len(sessions.items),
        "sessions": len(lengths),
        "items": len(plays),
        "users": np.count_nonzero(np.bincount(sessions.users)[1:]),
        "artists": pc.count_distinct(catalogue["artist_id"].filter(counts > 0)).as_py(),
        "first_time": sessions.times.min(),
        "last_time": sessions.times.max(),
        "session_lengths": Lengths(
            min=lengths.min(), median=np.median(lengths), mean=lengths.mean(), max=lengths.max()
        ),
        "gini": gini(plays),
    }
