"""What a model and a reranker are given and must do. Built-in ones and users' own share it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.context import RerankContext
from recloop_recommenders.draws import training_seed
from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s, Int64s, Ragged, UInt64s
from recloop_schemas.data.dataset import Catalogue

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
    seed: int = 0
    """For whatever is random in training. It follows the run's seed and the night, and lies below 2³¹."""
    listener_count: int = 0
    """How many listeners the run has, where some of them may have no session in this log."""
    rounds_done: int = 0

    @property
    def released(self) -> Flags:
        """For each item, whether it exists by this night."""
        return self.catalogue.released(self.rounds_done)

    @classmethod
    def of_real(cls, catalogue: Catalogue, sessions: Ragged, run_seed: int) -> Self:
        """The log of night 0."""
        return cls(catalogue, [sessions], seed=training_seed(run_seed, 0), listener_count=len(sessions))

    def __len__(self) -> int:
        return sum(len(part) for part in self.parts)

    @cached_property
    def sessions(self) -> Ragged:
        return self.since(0)

    @property
    def listeners(self) -> Int32s:
        """Whose session each is. Listener `n` stands for real session `n`, and perhaps for its user."""
        return np.concatenate(self.owners) if self.owners else np.arange(len(self), dtype=np.int32)

    @property
    def fresh(self) -> Ragged:
        """The sessions after the unchanged ones."""
        return self.since(self.unchanged)

    def matrix(self, rows: Literal["sessions", "listeners"] = "sessions") -> Any:
        """A new scipy CSR matrix of float32 play counts, with a column for each item."""
        import scipy.sparse

        if rows not in ("sessions", "listeners"):
            raise ValueError(f"the rows of a matrix are 'sessions' or 'listeners', not {rows!r}")
        plays, owners = self.sessions, self.listeners if rows == "listeners" else np.arange(len(self))
        height = max(owners.max(initial=-1) + 1, self.listener_count if rows == "listeners" else 0)
        cells = np.repeat(owners.astype(np.int32), plays.lengths), plays.values
        counts = np.ones(len(plays.values), np.float32)
        return scipy.sparse.csr_matrix((counts, cells), shape=(height, len(self.catalogue)))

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
    """For a `personal` model, the number of each listener's real session. None if that is unknown."""
    scored: bool = False
    """Whether anybody will read the scores. A model for which they are costly may leave them out if not."""

    def __len__(self) -> int:
        return len(self.sessions)

    def take(self, rows: Int64s) -> "Queries":
        listeners = None if self.listeners is None else self.listeners[rows]
        return Queries(self.sessions.take(rows), self.ties[rows], listeners, self.scored)

    def span(self, start: int, stop: int) -> "Queries":
        listeners = None if self.listeners is None else self.listeners[start:stop]
        return Queries(self.sessions.span(start, stop), self.ties[start:stop], listeners, self.scored)


class Ranking(NamedTuple):
    """A model's answer to a batch of queries."""

    items: Int32s
    """(queries, length): distinct items, best first, with `EMPTY` after the last one that has a score."""
    scores: Floats | None
    """Higher is better, in the shape of `items`. The cells of `EMPTY` slots mean nothing."""

    @classmethod
    def blank(cls, rows: int, length: int) -> tuple[Int32s, Floats]:
        """Items and scores for a kernel to fill in."""
        return np.full((rows, length), EMPTY, np.int32), np.zeros((rows, length))

    def scores_or_ranks(self) -> Floats:
        """The scores or, for a model that gives none, 1/rank."""
        if self.scores is not None:
            return self.scores
        return np.broadcast_to(1 / np.arange(1, self.items.shape[1] + 1), self.items.shape)


@runtime_checkable
class Learner(Protocol):
    def fit(self, log: TrainingLog) -> None:
        """Learn from the log, forgetting everything before."""

    def update(self, log: TrainingLog) -> None:
        """Learn from the log of the next night."""


class Recommender(Learner, Protocol):
    """A model. Optional attributes change how it is asked:

    `personal = True`: the answer depends on who asks, or is random. Every listener is then asked for
    separately, with a tie seed of their own. Otherwise equal queries share one answer.

    `deterministic = False`: the same calls may give other answers, so `replay` takes its playlists as logged.

    `machine = "..."`: answers repeat only where this text, naming hardware and versions, is the same.
    """

    def recommend(self, queries: Queries, length: int) -> Ranking:
        """A query's answer must not depend on the others in its batch."""


class Reranker(Protocol):
    """Turns a model's best items, the pool, into playlists. It may also be a `Learner`."""

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        """A (rows, length) matrix of distinct items. Both it and the pool have `EMPTY` after a row's end."""


@runtime_checkable
class Demanding(Protocol):
    """A built-in model or reranker that cannot work with every catalogue."""

    def check(self, catalogue: Catalogue) -> None:
        """Raises `InputError` if it lacks what is needed."""


@runtime_checkable
class Checkpointed(Protocol):
    """A model that is costly to train, so its weights are kept each night and shared between replicas."""

    def weights(self) -> Mapping[str, NDArray[Any]]:
        """All that `recommend` and later `update`s depend on, as plain numeric arrays."""

    def restore(self, catalogue: Catalogue, weights: Mapping[str, NDArray[Any]]) -> None:
        """Become the model that gave these weights, in place of `fit`."""
