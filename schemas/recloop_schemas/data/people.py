"""Whose history a session belongs to. A person goes by the number of their latest training session."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recloop_schemas.data.arrays import EMPTY, Floats, Int32s, Int64s, Ragged, offsets_of
from recloop_schemas.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class People:
    of_listeners: Int32s
    of_held_out: Int32s
    """`EMPTY` for a session whose user is unknown, or has no training session."""

    @classmethod
    def of(cls, dataset: Dataset, *, by_user: bool) -> Self:
        """Unless `by_user`, and wherever the user is unknown, a listener is a person of their own."""
        listeners, users = np.arange(len(dataset.train), dtype=np.int32), dataset.train.users
        latest = np.full(max(users.max(initial=0), dataset.test.users.max(initial=0)) + 1, EMPTY, np.int32)
        if by_user:
            np.maximum.at(latest, users, listeners)
            latest[0] = EMPTY
        return cls(np.where(latest[users] == EMPTY, listeners, latest[users]), latest[dataset.test.users])

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.of_listeners == np.arange(len(self.of_listeners))))

    def times(self, sessions: Ragged, times: Floats) -> Floats | None:
        """For the plays of `histories`. None where nobody returns, as a cut in time then parts no history."""
        return times[self._order(sessions)] if self.count < len(sessions) else None

    def _order(self, sessions: Ragged) -> Int64s:
        """The places of the listeners' plays, person by person."""
        return np.argsort(np.repeat(self.of_listeners, sessions.lengths), kind="stable")

    def histories(self, sessions: Ragged) -> Ragged:
        """A row for each listener. A person's row has the plays of all their sessions; the rest are empty."""
        if self.count == len(sessions):
            return sessions
        lengths = np.bincount(self.of_listeners, sessions.lengths, len(sessions)).astype(np.int64)
        return Ragged(offsets_of(lengths), sessions.values[self._order(sessions)])
