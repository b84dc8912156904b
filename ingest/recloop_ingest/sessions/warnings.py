"""What was read as it stands, and yet could decide a result."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recloop_ingest.layouts.plays import PlayTable
from recloop_ingest.readers.table import matches
from recloop_ingest.sessions.cutting import SessionTable
from recloop_ingest.sources import Parts
from recloop_schemas.data.arrays import Flags
from recloop_schemas.errors import InputError
from recloop_schemas.text import counted


def dominance(sessions: SessionTable) -> Iterator[str]:
    """Of a session, and of a user, that is far larger than the rest."""
    lengths, by_user = sessions.lengths, np.bincount(sessions.users, sessions.lengths)[1:]
    if _dominates(lengths, 0.05):
        name, others = sessions.name(int(lengths.argmax())), lengths[lengths < lengths.max() / 2]
        remedy = f"if it is a bot, leave it out with --max-session-length {others.max()}"
        yield f"{name} holds {lengths.max() / lengths.sum():.0%} of the plays; {remedy}"
    if _dominates(by_user[by_user > 0], 0.1) and by_user.max() > lengths.max():
        name = sessions.name(int((sessions.users == by_user.argmax() + 1).argmax()))
        share = by_user.max() / lengths.sum()
        yield f"the user of {name} has {share:.0%} of the plays; --where can leave them out"


def _dominates(plays: NDArray[Any], share: float) -> bool:
    return len(plays) > 1 and plays.max() >= max(share * plays.sum(), 5 * np.median(np.sort(plays)[:-1]))


def mismatches(sessions: SessionTable, catalogue: pa.Table, unlisted: Flags, parts: Parts) -> Iterator[str]:
    """Of an item table or a test file with the log. A test file that shares no item is refused."""
    held_out, ids = np.repeat(sessions.held_out, sessions.lengths), catalogue["item_id"]
    known, test = np.bincount(sessions.items[~held_out], minlength=len(ids)) > 0, sessions.items[held_out]
    if parts.items and (lacked := unlisted & known).any():
        example = ids[lacked.argmax()].as_py()
        yield f"{parts.items.name} lacks {lacked.sum():,} of the {known.sum():,} items, such as {example!r}"
    if parts.held_out and len(test) and (share := known[test].mean()) < 0.5:
        name, theirs, ours = parts.held_out[0].name, ids[test[known[test].argmin()]], ids[known.argmax()]
        examples = f"it has {theirs.as_py()!r}, and the log {ours.as_py()!r}"
        if not share:
            raise InputError(f"{name} shares no item with the log: {examples}")
        yield f"only {share:.0%} of the plays of {name} are of the log's items: {examples}"


def leaks(plays: PlayTable, first_held_out: int) -> Iterator[str]:
    held_out = plays.row >= first_held_out
    marks = plays.time.view(np.int64) * 0x5851F42D4C957F2D + (plays.owner.astype(np.int64) << 32 | plays.item)
    if leaked := pc.sum(pc.is_in(marks[~held_out], pa.array(marks[held_out]))).as_py():
        yield f"the held-out file shares {counted(leaked, 'play')} with the log, which flatters accuracy"


def guessed(encodings: list[str], catalogue: pa.Table) -> Iterator[str]:
    """A few accents can fit more than one encoding."""
    names = (cells for name in ("artist_name", "title", "item_id") for cells in catalogue[name].chunks)
    for cells in names if any(not encoding.startswith("utf") for encoding in encodings) else ():
        if (accented := matches(cells, "[^[:ascii:]]")).any():
            example = cells[accented.argmax()].as_py()[:80]
            yield f"the text is read as {' and '.join(encodings)}; if {example!r} is garbled, give --encoding"
            return
