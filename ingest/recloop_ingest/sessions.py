"""Plays to sessions: cut, filtered, put in order and split."""

from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.dates import DAY
from recloop_ingest.drops import Drops
from recloop_ingest.limits import MAX_SESSIONS, check_count
from recloop_ingest.plays import PlayTable
from recloop_schemas.data.arrays import Flags, Floats, Int32s, Int64s, offsets_of
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import (
    DEFAULT_GAP_MINUTES,
    DEFAULT_TEST_SESSIONS,
    DEFAULT_TEST_SHARE,
    DataSettings,
)

_OWNERS: Final = {
    "session": "from the session column",
    "session and user": "from the session and user columns, as users share session ids",
    "user": "from each user's plays",
    "person": "from one person's plays",
}


@dataclass(frozen=True)
class SessionTable:
    """None is empty. `items` and `times` have a value for each play, the others for each session."""

    ids: pa.Array
    lengths: Int64s
    held_out: Flags
    items: Int32s
    times: Floats

    @property
    def ends(self) -> Floats:
        return self.times[np.cumsum(self.lengths) - 1]

    def name(self, session: int) -> str:
        return f"session {self.ids[session].as_py()}"

    def keep_sessions(self, keep: Flags) -> Self:
        return self.keep_plays(np.repeat(keep, self.lengths))

    def keep_plays(self, keep: Flags) -> Self:
        if keep.all():
            return self
        lengths = np.add.reduceat(keep, offsets_of(self.lengths)[:-1], dtype=np.int64)
        left = lengths > 0
        return type(self)(
            self.ids.filter(left), lengths[left], self.held_out[left], self.items[keep], self.times[keep]
        )

    def in_order(self) -> Self:
        """By the time of the last play, then by id as text."""
        keys = pa.table({"end": self.ends, "id": self.ids})
        order = pc.sort_indices(keys, [("end", "ascending"), ("id", "ascending")]).to_numpy()
        lengths = self.lengths[order]
        rows = np.repeat(offsets_of(self.lengths)[order] - offsets_of(lengths)[:-1], lengths)
        rows += np.arange(len(rows))
        return type(self)(
            self.ids.take(order), lengths, self.held_out[order], self.items[rows], self.times[rows]
        )


def cut(plays: PlayTable, settings: DataSettings) -> tuple[SessionTable, str]:
    """The sessions, and a few words on how they were made."""
    gap, length = _gap_minutes(plays, settings), settings.fixed_length
    order = np.lexsort(
        (plays.time, plays.owner * 2 + plays.held_out)
    )  # stable, so ties keep the files' order
    owners, times, held_out = plays.owner[order], plays.time[order], plays.held_out[order]
    opens = np.ones(len(order), bool)
    opens[1:] = (owners[1:] != owners[:-1]) | (held_out[1:] != held_out[:-1])
    if gap:
        opens[1:] |= np.diff(times) >= gap * 60 - 1e-6  # fractions of a second are not exact
    if length:
        opens |= _counted(opens) % length == 0
    starts = np.flatnonzero(opens)
    check_count(len(starts), MAX_SESSIONS, "sessions")
    ids = plays.owners.ids.take(owners[starts]).cast(pa.string())
    if gap or length:
        numbers = pa.array(_counted(np.diff(owners[starts], prepend=-1) != 0) + 1).cast(pa.string())
        ids = numbers if plays.owners.kind == "person" else pc.binary_join_element_wise(ids, numbers, "#")
    sessions = SessionTable(
        ids, np.diff(starts, append=len(order)), held_out[starts], plays.item[order], times
    )
    cuts = [f"at pauses of {gap:g} minutes"] if gap else []
    cuts += [f"every {length:,} plays"] if length else []
    return sessions, _OWNERS[plays.owners.kind] + (f", cut {' and '.join(cuts)}" if cuts else "")


def filtered(
    sessions: SessionTable, item_ids: pa.ChunkedArray, settings: DataSettings, drops: Drops
) -> SessionTable:
    """Once each, in session-rec's order: sessions of one play, rare items, then the lengths asked for."""
    least, most = settings.min_session_length, settings.max_session_length

    def without(sessions: SessionTable, unwanted: Flags, reason: str) -> SessionTable:
        if unwanted.any():
            drops.add(reason, int(sessions.lengths[unwanted].sum()), sessions.name(int(unwanted.argmax())))
            return sessions.keep_sessions(~unwanted)
        return sessions

    too_short = f"plays in sessions shorter than {least}"
    sessions = without(sessions, sessions.lengths < min(least, 2), too_short)
    if settings.min_item_plays > 1:
        items = sessions.items
        rare = (np.bincount(items) < settings.min_item_plays)[items]
        reason = f"plays of items played fewer than {settings.min_item_plays} times"
        drops.add_flagged(reason, rare, lambda play: f"item {item_ids[items[play]].as_py()}")
        sessions = sessions.keep_plays(~rare)
    sessions = without(sessions, sessions.lengths < least, too_short)
    return (
        without(sessions, sessions.lengths > most, f"plays in sessions longer than {most}")
        if most
        else sessions
    )


def hold_out_latest(sessions: SessionTable, dated: bool, settings: DataSettings) -> SessionTable:
    """`sessions` are in order."""
    total = len(sessions.lengths)
    if settings.test_days:
        if not dated:
            raise InputError("the log's times give only an order, so use --test-share and not --test-days")
        count = int(np.count_nonzero(sessions.ends >= sessions.ends[-1] - settings.test_days * DAY))
    elif settings.test_share is None and settings.test_days is None:
        count = min(int(total * DEFAULT_TEST_SHARE + 1e-9), DEFAULT_TEST_SESSIONS)
    else:
        count = int(total * (settings.test_share or 0) + 1e-9)
    if count == total:
        raise InputError("that split holds out every session; lower --test-days or --test-share")
    return replace(sessions, held_out=np.arange(total) >= total - count)


def _gap_minutes(plays: PlayTable, settings: DataSettings) -> float | None:
    gap = settings.gap_minutes
    if gap is None and not settings.fixed_length and not plays.owners.are_sessions:
        gap = DEFAULT_GAP_MINUTES
    if gap and not plays.dated:
        raise InputError(
            "the log's times give only an order, so it cannot be cut at pauses; "
            "give --fixed-length N, or --time-unit if they are real times"
        )
    return gap


def _counted(opens: Flags) -> Int64s:
    """Each row's distance from the latest that opens a run. The first row does."""
    starts = np.flatnonzero(opens)
    return np.arange(len(opens)) - np.repeat(starts, np.diff(starts, append=len(opens)))
