"""Plays to sessions: cut, filtered, put in order and split."""

from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.drops import Drops
from recloop_ingest.layouts.columns import Columns
from recloop_ingest.layouts.dates import DAY
from recloop_ingest.layouts.known import key
from recloop_ingest.layouts.owners import Owners
from recloop_ingest.layouts.plays import PlayTable
from recloop_ingest.limits import MAX_SESSIONS, check_count
from recloop_ingest.sessions.order import new_owner, since_start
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
    users: Int32s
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
        return self._taken(np.flatnonzero(lengths), lengths, keep)

    def in_order(self) -> Self:
        """By the time of the last play, then by id as text."""
        keys = pa.table({"end": self.ends, "id": self.ids})
        order = pc.sort_indices(keys, [("end", "ascending"), ("id", "ascending")]).to_numpy()
        lengths = self.lengths[order]
        rows = np.repeat(offsets_of(self.lengths)[order] - offsets_of(lengths)[:-1], lengths)
        rows += np.arange(len(rows))
        return self._taken(order, self.lengths, rows)

    def _taken(self, sessions: Int64s, lengths: Int64s, plays: Int64s | Flags) -> Self:
        whose = self.held_out[sessions], self.users[sessions]
        return type(self)(
            self.ids.take(sessions), lengths[sessions], *whose, self.items[plays], self.times[plays]
        )


def cut(
    plays: PlayTable, owners: Owners, columns: Columns, dated: bool, split: int, settings: DataSettings
) -> tuple[SessionTable, str]:
    """The sessions of plays that are in listening order, and a few words on how they were made.

    Rows from `split` on are held out.
    """
    gap, length, opens = settings.gap_minutes, settings.fixed_length, new_owner(plays, split)
    column = key(columns.names.get("time", ""))
    if gap is None and not length and not owners.are_sessions and (dated or column != "order"):
        gap = DEFAULT_GAP_MINUTES
    if gap and not dated:
        raise InputError(
            "the log's times give only an order, so it cannot be cut at pauses; "
            "give --fixed-length N, or --time-unit if they are real times"
        )
    if gap:
        pauses = np.diff(plays.time)
        if len(plays.seconds):  # A long track is no pause.
            pauses -= plays.seconds[1:] if columns.layout.ends or "end" in column else plays.seconds[:-1]
        opens[1:] |= pauses >= gap * 60 - 1e-6  # fractions of a second are not exact
    if length:
        opens |= since_start(opens) % length == 0
    starts = np.flatnonzero(opens)
    check_count(len(starts), MAX_SESSIONS, "sessions")
    whose, held_out = plays.owner[starts], plays.row[starts] >= split
    ids = owners.ids.take(whose).cast(pa.string())
    if gap or length or not owners.are_sessions:
        numbers = pa.array(since_start(np.diff(whose, prepend=-1) != 0) + 1).cast(pa.string())
        ids = numbers if owners.kind == "person" else pc.binary_join_element_wise(ids, numbers, "#")
    cuts = [f"at pauses of {gap:g} minutes"] if gap else []
    cuts += [f"every {length:,} plays"] if length else []
    uncut = "" if owners.are_sessions else ", one each as there is only an order; --fixed-length cuts them"
    lengths = np.diff(starts, append=len(opens))
    sessions = SessionTable(ids, lengths, held_out, owners.users[whose], plays.item, plays.time)
    return sessions, _OWNERS[owners.kind] + (f", cut {' and '.join(cuts)}" if cuts else uncut)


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
    return without(sessions, sessions.lengths > (most or np.inf), f"plays in sessions longer than {most}")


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
