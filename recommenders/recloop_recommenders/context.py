"""What a reranker or a choice model may go by, beside the items before it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event
from typing import Self

import numpy as np

from recloop_schemas.data.arrays import Flags, Floats, Int32s, Int64s, Ragged, Spans, UInt64s, read_only
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.run import MAX_ROUNDS


def nothing_played(listeners: Int32s) -> Spans:
    return Ragged.empty(len(listeners)).spans()


@dataclass(frozen=True, eq=False)
class Past:
    """All that has happened before a request. With its defaults, nothing has been simulated."""

    catalogue: Catalogue
    real: Ragged
    """Each listener's real plays."""
    rounds_done: int = 0
    played: Callable[[Int32s], Spans] = nothing_played
    """Gives these listeners' simulated plays."""
    exposure: Int32s | None = None
    """Per item, the playlists that held it in the last round."""
    total_exposure: Int64s | None = None
    """The same over all rounds."""
    now: int = MAX_ROUNDS
    """The round whose releases are out."""

    @cached_property
    def released(self) -> Flags:
        return self.catalogue.released(self.now)

    @property
    def holds_back(self) -> bool:
        return self.now < self.catalogue.last_release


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
        """Who asks. None in the accuracy test, unless the held-out session is asked as its user."""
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

    @property
    def released(self) -> Flags:
        """For each item, whether it exists by now."""
        return self._past.released

    def history(self) -> Int32s:
        """The real plays of whoever asks, oldest first. Of an unknown asker, only the query is known."""
        return self.history_spans().padded()

    def played(self) -> Int32s:
        """The simulated plays of earlier rounds, oldest first. An unknown asker has none."""
        return self.played_spans().padded()

    def history_spans(self) -> Spans:
        return self.seeds.spans() if self.listeners is None else self._past.real.spans(self.listeners)

    def played_spans(self) -> Spans:
        return (
            Ragged.empty(len(self.seeds)).spans()
            if self.listeners is None
            else self._past.played(self.listeners)
        )

    def history_cells(self) -> int:
        """The size of the larger of the matrices that `history` and `played` would give."""
        unwatched = replace(self, _asked_who=Event())
        return len(self.seeds) * max(unwatched.history_spans().widest, unwatched.played_spans().widest)

    def span(self, rows: slice) -> Self:
        listeners = None if self._listeners is None else self._listeners[rows]
        return replace(
            self, seeds=self.seeds.span(rows.start, rows.stop), keys=self.keys[rows], _listeners=listeners
        )


@dataclass(frozen=True, eq=False)
class ChoiceContext(Context):
    appeal: Floats | None = None
    """In the shape of the playlists, where 1 is as much as the listener likes their own music.

    None with no taste.
    """

    def span(self, rows: slice) -> Self:
        return replace(super().span(rows), appeal=None if self.appeal is None else self.appeal[rows])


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

    @property
    def total_exposure(self) -> Int64s:
        """The same over all rounds so far."""
        counts = self._past.total_exposure
        return read_only(np.zeros(len(self.catalogue), np.int64) if counts is None else counts)

    def span(self, rows: slice) -> Self:
        return replace(super().span(rows), _scores=lambda: self.scores[rows].copy())
