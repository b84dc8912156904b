"""Lists of items of unequal length, held flat so that memory grows with the plays and nothing else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Final, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
UInt64s: TypeAlias = NDArray[np.uint64]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]

ScalarT = TypeVar("ScalarT", bound=np.generic)

EMPTY: Final = -1
"""Fills the end of a short row in a matrix of items."""


def read_only(array: NDArray[ScalarT]) -> NDArray[ScalarT]:
    """The array itself if it refuses writes, or else a view that does."""
    if array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


def offsets_of(lengths: NDArray[np.integer[Any]] | Flags) -> Int64s:
    """Where rows of these lengths start when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def appended(array: NDArray[ScalarT], used: int, new: NDArray[Any]) -> NDArray[ScalarT]:
    """With `new` after its `used` rows. A full array doubles. Spare rows cost no memory until written."""
    if used + len(new) > len(array):
        larger = np.empty((2 * (used + len(new)), *array.shape[1:]), array.dtype)
        larger[:used] = array[:used]
        array = larger
    array[used : used + len(new)] = new
    return array


def gini(counts: NDArray[np.integer[Any]]) -> float:
    """As the SQL macro of this name, for what is measured before there is a log."""
    size = len(counts)
    return float((2.0 * np.arange(1, size + 1) - size - 1) @ np.sort(counts) / (size * float(counts.sum())))


class Spans(NamedTuple):
    """Rows that lie anywhere in `values`, so that taking some copies no items."""

    starts: Int64s
    stops: Int64s
    values: Int32s

    @property
    def widest(self) -> int:
        return int((self.stops - self.starts).max(initial=0))

    def span(self, rows: slice) -> "Spans":
        return Spans(self.starts[rows], self.stops[rows], self.values)

    def padded(self) -> Int32s:
        places = self.starts[:, None] + np.arange(self.widest)
        return np.where(places < self.stops[:, None], self.values.take(places, mode="clip"), np.int32(EMPTY))


@dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of item numbers: row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Int64s  # (rows + 1,), from 0
    values: Int32s

    @classmethod
    def of(cls, rows: Iterable[Sequence[int]]) -> Self:
        rows = list(rows)
        lengths = np.array([len(row) for row in rows], np.int64)
        return cls(offsets_of(lengths), np.array([item for row in rows for item in row], np.int32))

    @classmethod
    def empty(cls, rows: int) -> Self:
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.int32))

    @classmethod
    def from_padded(cls, matrix: Int32s) -> Self:
        """The rows of a matrix, without their `EMPTY` cells."""
        rows, width = matrix.shape
        if matrix.min(initial=0) != EMPTY:
            return cls(np.arange(rows + 1) * width, matrix.ravel())
        filled = matrix != EMPTY
        return cls(offsets_of(np.einsum("ij->i", filled, dtype=np.int32)), matrix[filled])

    @classmethod
    def from_arrow(cls, lists: pa.Array) -> Self:
        offsets = lists.offsets.to_numpy().astype(np.int64)
        return cls(offsets - offsets[0], lists.flatten().to_numpy(zero_copy_only=False, writable=True))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The rows of each part in turn."""
        if len(parts) <= 1:
            return parts[0] if parts else cls.of([])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(offsets_of(lengths), np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Int32s:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Int64s:
        return self.offsets[1:] - self.offsets[:-1]

    def span(self, start: int, stop: int) -> Self:
        """Rows `start` to `stop`, or to the end if that comes first, sharing these values."""
        offsets = self.offsets[start : stop + 1]
        return type(self)(offsets - offsets[0], self.values[offsets[0] : offsets[-1]])

    def take(self, rows: NDArray[np.integer[Any]], lengths: NDArray[np.integer[Any]] | None = None) -> Self:
        """The given rows, whole or cut to their first `lengths` items."""
        starts = self.offsets[rows]
        if lengths is None:
            lengths = self.offsets[rows + 1] - starts
        offsets = offsets_of(lengths)
        return type(self)(
            offsets, self.values[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])]
        )

    def spans(self, rows: NDArray[np.integer[Any]] | slice = slice(None)) -> Spans:
        return Spans(self.offsets[:-1][rows], self.offsets[1:][rows], self.values)

    def keeping(self, wanted: Flags) -> Self:
        """With only the wanted ones of `values`. Every row stays, if only empty."""
        return self if wanted.all() else type(self)(offsets_of(wanted)[self.offsets], self.values[wanted])

    def owners(self) -> Int64s:
        """Each value's row."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def positions(self) -> Int64s:
        """Each value's place in its row, from 0."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    def padded(self) -> Int32s:
        """A (rows, longest row) matrix with `EMPTY` after each row's end."""
        width = int(self.lengths.max(initial=0))
        if len(self.values) == len(self) * width:
            return self.values.reshape(len(self), width)
        matrix = np.full((len(self), width), EMPTY, np.int32)
        matrix[np.arange(width) < self.lengths[:, None]] = self.values
        return matrix

    def to_arrow(self) -> pa.Array:
        return pa.ListArray.from_arrays(pa.array(self.offsets, pa.int32()), pa.array(self.values))

    def tolist(self) -> list[list[int]]:
        values = self.values.tolist()
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]
