"""The simulated plays so far: by round for training, and by listener or person for all that remembers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recloop_recommenders.compiled import kernel
from recloop_schemas.data.arrays import EMPTY, Int32s, Int64s, Ragged, Spans, offsets_of
from recloop_schemas.events.types import Listens


class OwnedSessions(NamedTuple):
    listeners: Int32s  # only those who played something
    plays: Ragged


class OwnedPlays:
    """Each owner's plays over a span of rounds, oldest first, with room after them for more."""

    def __init__(self, owners: Int32s) -> None:
        """`owners` has one for each listener."""
        self.rounds, self._owners = 0, owners
        self._counts, self._starts = np.zeros(len(owners), np.int64), np.zeros(len(owners) + 1, np.int64)
        self._last_round = np.zeros(len(owners), np.int32)
        self._items = np.empty(0, np.int32)

    def extend(self, rounds: Sequence[OwnedSessions]) -> None:
        for listeners, plays in rounds:
            self.rounds += 1
            owners = self._owners[listeners]
            needed = self._counts + np.bincount(owners, plays.lengths, len(self._counts)).astype(np.int64)
            if (needed > np.diff(self._starts)).any():
                self._make_room(needed + needed // 2 + 2 * plays.lengths.max())
            _append(self._items, self._starts, self._counts, owners, plays.spans())
            self._last_round[owners] = self.rounds

    def of(self, owners: Int32s) -> Spans:
        return Spans(self._starts[owners], self._starts[owners] + self._counts[owners], self._items)

    def last(self, owners: Int32s, length: int) -> Int32s:
        """(owners, length): each one's last plays, oldest first, with `EMPTY` before them if too few."""
        columns = self._counts[owners, None] + np.arange(-length, 0)
        if not self._items.size:
            return np.full(columns.shape, EMPTY, np.int32)
        return np.where(
            columns >= 0, self._items[self._starts[owners, None] + columns.clip(0)], np.int32(EMPTY)
        )

    def sessions(self) -> list[OwnedSessions]:
        """One session per owner who has played, by (round of last play, owner)."""
        order = np.argsort(self._last_round, kind="stable").astype(np.int32)
        order = order[self._counts[order] > 0]
        offsets, rows = offsets_of(self._counts[order]), np.arange(len(order), dtype=np.int32)
        values = np.empty(offsets[-1], np.int32)
        _append(values, offsets, np.zeros(len(order), np.int64), rows, self.of(order))
        return [OwnedSessions(order, Ragged(offsets, values))]

    def _make_room(self, sizes: Int64s) -> None:
        everyone = np.arange(len(sizes), dtype=np.int32)
        before, self._starts = self.of(everyone), offsets_of(sizes)
        self._items, self._counts = np.empty(self._starts[-1], np.int32), np.zeros_like(self._counts)
        _append(self._items, self._starts, self._counts, everyone, before)


@kernel
def _append(items: Int32s, starts: Int64s, counts: Int64s, owners: Int32s, plays: Spans) -> None:
    for row, owner in enumerate(owners):
        into, count = starts[owner] + counts[owner], plays.stops[row] - plays.starts[row]
        for at in range(count):
            items[np.uint64(into + at)] = plays.values[np.uint64(plays.starts[row] + at)]
        counts[owner] += count


class SimulatedPlays:
    def __init__(self, listeners: int) -> None:
        self._everyone = np.arange(listeners, dtype=np.int32)
        self._rounds: list[OwnedSessions] = []
        self._by_listener = OwnedPlays(self._everyone)
        self._by_person: OwnedPlays | None = None

    @property
    def rounds(self) -> int:
        return len(self._rounds)

    def add(self, heard: Listens) -> None:
        """The next round. A listener's plays are the seed, unless it was carried over, and the listens."""
        seeds, listens = heard.seed.padded(), heard.listens.padded()
        plays = Ragged.from_padded(
            np.hstack([np.where(heard.carried[:, None], np.int32(EMPTY), seeds), listens])
        )
        played = plays.lengths > 0
        offsets = plays.offsets[np.append(played, True)]
        self._rounds.append(OwnedSessions(heard.listener[played], Ragged(offsets, plays.values)))

    @property
    def by_listener(self) -> OwnedPlays:
        return self._up_to_date(self._by_listener)

    def by_person(self, people: Int32s) -> OwnedPlays:
        """`people` has one for each listener, and is the same in every call."""
        if self._by_person is None:
            self._by_person = (
                self._by_listener if np.array_equal(people, self._everyone) else OwnedPlays(people)
            )
        return self._up_to_date(self._by_person)

    def sessions(self, after: int, until: int, *, growing: bool) -> list[OwnedSessions]:
        """The sessions made of the plays of rounds `after + 1` to `until`, oldest first, in pieces."""
        if not growing:
            return self._rounds[after:until]
        if (after, until) == (0, self.rounds):
            return self.by_listener.sessions()
        span = OwnedPlays(self._everyone)
        span.extend(self._rounds[after:until])
        return span.sessions()

    def _up_to_date(self, plays: OwnedPlays) -> OwnedPlays:
        """Only when asked for, since most runs never need it."""
        plays.extend(self._rounds[plays.rounds :])
        return plays
