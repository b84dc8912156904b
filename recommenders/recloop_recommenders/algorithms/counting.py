"""What the count-based models share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Final

import numpy as np

from recloop_recommenders.compiled import kernel
from recloop_recommenders.protocol import TrainingLog
from recloop_schemas.data.arrays import EMPTY, Int32s, Int64s, Ragged
from recloop_schemas.data.dataset import Catalogue

ONE: Final = math.lcm(*range(1, 31))
"""Similarity 1 in fixed point, about 2⁴¹. Simple fractions are exact in it, so 1/2 + 1/6 ties with 2/3."""


class CountingModel(ABC):
    """A model that needs only the new sessions at night, unless old ones have changed or gone."""

    _seen = 0

    def fit(self, log: TrainingLog) -> None:
        self._forget(log.catalogue)
        self._learn(log.sessions)
        self._seen = len(log)

    def update(self, log: TrainingLog) -> None:
        if log.unchanged != self._seen:
            self.fit(log)
        else:
            self._learn(log.fresh)
            self._seen = len(log)

    @abstractmethod
    def _forget(self, catalogue: Catalogue) -> None: ...

    @abstractmethod
    def _learn(self, sessions: Ragged) -> None:
        """Add sessions that are later than all before."""


def in_pieces(sessions: Ragged, plays: int) -> Iterator[Ragged]:
    """The sessions in spans of about this many plays, to bound the memory that one span's work takes."""
    cuts = np.unique(np.searchsorted(sessions.offsets, np.arange(0, len(sessions.values), plays))).tolist()
    return (sessions.span(start, stop) for start, stop in zip(cuts, [*cuts[1:], len(sessions)], strict=False))


def as_sets(sessions: Ragged, size: int) -> Ragged:
    """Each row without its repeats and `EMPTY`s. Values lie below `size`."""
    return Ragged(*_distinct(sessions.offsets, sessions.values, size))


def sparse(rows: Ragged, width: int) -> Any:
    """The rows as a scipy CSR matrix of ones."""
    import scipy.sparse

    cells = np.ones(len(rows.values), np.int64)
    return scipy.sparse.csr_matrix((cells, rows.values, rows.offsets), shape=(len(rows), width))


@kernel
def _distinct(offsets: Int64s, values: Int32s, size: int) -> tuple[Int64s, Int32s]:
    kept_offsets, kept = np.zeros(len(offsets), np.int64), np.empty(len(values) + 1, np.int32)
    last_row = np.full(size, -1, np.int32)
    count = 0
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            value = values[at]
            if value != EMPTY:
                kept[count] = value
                count += last_row[value] != row
                last_row[value] = row
        kept_offsets[row + 1] = count
    return kept_offsets, kept[:count]
