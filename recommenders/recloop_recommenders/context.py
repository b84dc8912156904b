"""What a reranker or a choice model may go by, beside the items before it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event
from typing import Self

import numpy as np

from recloop_schemas.data.arrays import Floats, Int32s, Ragged, UInt64s, read_only
from recloop_schemas.data.dataset import Catalogue


def _nothing_played(listeners: Int32s) -> Int32s:
    return np.empty((len(listeners), 0), np.int32)


@dataclass(frozen=True, eq=False)
class Past:
    """All that has happened before a request. With its defaults, nothing has been simulated."""

    catalogue: Catalogue
    real: Ragged
    """Each listener's real plays."""
    rounds_done: int = 0
    played: Callable[[Int32s], Int32s] = _nothing_played
    """Gives these listeners' simulated plays, padded with `EMPTY`."""
    exposure: Int32s | None = None
    """Per item, the playlists that held it in the last round."""


@dataclass(frozen=True, eq=False)
class Context:
    """Everything here has a row for each playlist. Matrices of items have `EMPTY` after a row's end."""

    _past: Past
    seeds: Ragged
    keys: UInt64s
    """A random key per row, for `draws.uniform(key, n)`."""
    _listeners: Int32s | None
    _asked_who: Event = field(default_factory=Event, kw_only=True)  # shared with its spans and copies

    @property
    def listeners(self) -> Int32s | None:
        """Who asks. None in the accuracy test, where a held-out session does."""
        self._asked_who.set()
        return self._listeners

    @property
    def was_personal(self) -> bool:
        """Whether anybody has looked at who asks, or at their plays."""
        return self._asked_who.is_set()

    @property
    def catalogue(self) -> Catalogue:
        return self._past.catalogue

    @property
    def rounds_done(self) -> int:
        return self._past.rounds_done

    def history(self) -> Int32s:
        """The real plays of whoever asks, oldest first. Of a held-out session, only the query is known."""
        return (self.seeds if self.listeners is None else self._past.real.take(self.listeners)).padded()

    def played(self) -> Int32s:
        """The simulated plays of earlier rounds, oldest first. There are none in the accuracy test."""
        if self.listeners is None:
            return np.empty((len(self.seeds), 0), np.int32)
        return self._past.played(self.listeners)

    def history_cells(self) -> int:
        """The size of the matrix that `history` would give."""
        if (listeners := self._listeners) is None:
            return len(self.seeds) * int(self.seeds.lengths.max(initial=0))
        offsets = self._past.real.offsets
        return len(self.seeds) * int((offsets[listeners + 1] - offsets[listeners]).max(initial=0))

    def span(self, rows: slice) -> Self:
        listeners = None if self._listeners is None else self._listeners[rows]
        return replace(
            self, seeds=self.seeds.span(rows.start, rows.stop), keys=self.keys[rows], _listeners=listeners
        )


@dataclass(frozen=True, eq=False)
class RerankContext(Context):
    exclude_seed: bool
    """Whether the seed is to stay out of the playlist. It is not in the pool then."""
    _scores: Callable[[], Floats]

    @cached_property
    def scores(self) -> Floats:
        """The model's, in the shape of the pool, with -inf in empty slots. 1/rank if it gives none."""
        return self._scores()

    @property
    def exposure(self) -> Int32s:
        """Per item, the playlists that held it in the previous round. All zeros before round 2."""
        counts = self._past.exposure
        return read_only(np.zeros(len(self.catalogue), np.int32) if counts is None else counts)

    def span(self, rows: slice) -> Self:
        return replace(super().span(rows), _scores=lambda: self.scores[rows].copy())
