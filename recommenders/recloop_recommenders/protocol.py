"""What a recommender is given and must do. Built-in models and users' models share it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from recloop_schemas.arrays import Int32s, Ragged, UInt64s
from recloop_schemas.dataset import Catalogue

Notify: TypeAlias = Callable[[str], None]
"""Takes one line on how training is going. Each line replaces the one before."""


@dataclass(frozen=True, eq=False)
class TrainingLog:
    """All the sessions to learn from on one night, oldest first. No session is empty."""

    catalogue: Catalogue
    parts: Sequence[Ragged]
    """The sessions in the pieces that they are stored in. Most models want `sessions` or `fresh`."""
    night: int = 0
    """0 for the real log alone."""
    unchanged: int = 0
    """How many leading sessions are the same as on the night before. Any others of that night are gone."""
    owners: Sequence[Int32s] = ()
    """`listeners`, in pieces. May be left out for the real log alone."""

    def __len__(self) -> int:
        return sum(len(part) for part in self.parts)

    @cached_property
    def sessions(self) -> Ragged:
        return self.since(0)

    @property
    def listeners(self) -> Int32s:
        """Whose session each is. Listener `n` is the one who stands for real session `n`."""
        return np.concatenate(self.owners) if self.owners else np.arange(len(self), dtype=np.int32)

    @property
    def fresh(self) -> Ragged:
        """The sessions after the unchanged ones."""
        return self.since(self.unchanged)

    def since(self, start: int) -> Ragged:
        """The sessions from number `start` on."""
        parts = []
        for part in self.parts:
            if start < len(part):
                parts.append(part.span(start, len(part)) if start > 0 else part)
            start -= len(part)
        return Ragged.concat(parts)


@dataclass(frozen=True, eq=False)
class Queries:
    """A batch of playlist requests."""

    sessions: Ragged
    """Each query's items, oldest first. Never empty, and all in the catalogue."""
    ties: UInt64s
    """A tie seed per query, below 2⁵³. Among equal scores the lower `mix(tie, item)` comes first."""
    listeners: Int32s | None = None
    """For a `personal` model, the number of each listener's real session. None in the accuracy test."""

    def __len__(self) -> int:
        return len(self.sessions)


class Recommender(Protocol):
    """A model. Optional attributes change how it is asked:

    `personal = True`: the answer depends on who asks, or is random. Every listener is then asked for
    separately, with a tie seed of their own. Otherwise equal queries share one answer.

    `deterministic = False`: the same calls may give other answers, so `replay` takes its playlists as logged.

    `machine = "..."`: answers repeat only where this text, naming hardware and versions, is the same.
    """

    def fit(self, log: TrainingLog) -> None:
        """Learn from the log, forgetting everything before."""

    def update(self, log: TrainingLog) -> None:
        """Learn from the log of the next night."""

    def recommend(self, queries: Queries, length: int) -> Int32s:
        """A (queries, length) matrix of distinct items, best first, with `EMPTY` after the last scored one.

        A query's answer must not depend on the others in its batch.
        """


@runtime_checkable
class Checkpointed(Protocol):
    """A model that is costly to train, so its weights are kept each night and shared between replicas."""

    def weights(self) -> Mapping[str, NDArray[Any]]:
        """All that `recommend` and later `update`s depend on, as plain numeric arrays."""

    def restore(self, catalogue: Catalogue, weights: Mapping[str, NDArray[Any]]) -> None:
        """Become the model that gave these weights, in place of `fit`."""
