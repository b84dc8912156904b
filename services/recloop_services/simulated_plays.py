"""The simulated plays so far, by round for training and by listener for seeds and rerankers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recloop_schemas.data.arrays import EMPTY, Int32s, Ragged
from recloop_schemas.events.types import Listens


class OwnedSessions(NamedTuple):
    listeners: Int32s  # only those who played something
    plays: Ragged


class ListenerPlays:
    """Each listener's plays over a span of rounds, oldest first."""

    def __init__(self, listeners: int) -> None:
        self.rounds = 0
        self.counts = np.zeros(listeners, np.int64)
        self._last_round = np.zeros(listeners, np.int32)
        self._items = np.full((listeners, 0), EMPTY, np.int32)

    def extend(self, rounds: Sequence[OwnedSessions]) -> None:
        for listeners, plays in rounds:
            self.rounds += 1
            starts, lengths = self.counts[listeners], plays.lengths
            self._widen(int((starts + lengths).max(initial=0)))
            first_cells = listeners.astype(np.int64) * self._items.shape[1] + starts
            cells = np.repeat(first_cells - plays.offsets[:-1], lengths) + np.arange(len(plays.values))
            self._items.ravel()[cells] = plays.values
            self.counts[listeners] += lengths
            self._last_round[listeners] = self.rounds

    def of(self, listeners: Int32s) -> Int32s:
        """(listeners, most plays), with `EMPTY` after each one's last."""
        return self._items[listeners, : self.counts[listeners].max(initial=0)]

    def last(self, listeners: Int32s, length: int) -> Int32s:
        """(listeners, length): each one's last plays, oldest first, with `EMPTY` before them if too few."""
        columns = self.counts[listeners, None] + np.arange(-length, 0)
        if not self._items.size:
            return np.full(columns.shape, EMPTY, np.int32)
        return np.where(columns >= 0, self._items[listeners[:, None], columns.clip(0)], np.int32(EMPTY))

    def sessions(self) -> list[OwnedSessions]:
        """One session per listener who has played, by (round of last play, listener), in pieces."""
        order = np.argsort(self._last_round, kind="stable").astype(np.int32)
        order = order[self.counts[order] > 0]
        pieces = (order[at : at + 8192] for at in range(0, len(order), 8192))
        return [OwnedSessions(listeners, Ragged.from_padded(self.of(listeners))) for listeners in pieces]

    def _widen(self, width: int) -> None:
        listeners, room = self._items.shape
        if width > room:
            wider = np.full((listeners, width + width // 2), EMPTY, np.int32)
            wider[:, :room] = self._items
            self._items = wider


class SimulatedPlays:
    def __init__(self, listeners: int) -> None:
        self._listeners = listeners
        self._rounds: list[OwnedSessions] = []
        self._by_listener = ListenerPlays(listeners)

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
    def by_listener(self) -> ListenerPlays:
        """Brought up to date only when asked for, since most runs never need it."""
        self._by_listener.extend(self._rounds[self._by_listener.rounds :])
        return self._by_listener

    def sessions(self, after: int, until: int, *, growing: bool) -> list[OwnedSessions]:
        """The sessions made of the plays of rounds `after + 1` to `until`, oldest first, in pieces."""
        if not growing:
            return self._rounds[after:until]
        if (after, until) == (0, self.rounds):
            return self.by_listener.sessions()
        span = ListenerPlays(self._listeners)
        span.extend(self._rounds[after:until])
        return span.sessions()
