"""What every format is reduced to: named columns of text, read in batches."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.layouts.known import Layout
from recloop_schemas.data.arrays import Flags, Int32s
from recloop_schemas.errors import InputError

BATCH_ROWS: Final = 65_536
SAMPLE_ROWS, SAMPLE_COLUMNS = 1000, 200


class NotALogError(InputError):
    """A file is something else altogether. In a folder, that is a reason to pass over it."""


class EmptyError(NotALogError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty")


@dataclass(frozen=True)
class Batch:
    places: Int32s  # the line or number of each row
    cells: dict[int, pa.Array]  # by column: strings, empty where there is no value
    faults: list[tuple[int, str]] = field(default_factory=list)  # the rows left out: place and reason

    def without(self, rows: Flags, fault: str | None = None) -> "Batch":
        if not rows.any():
            return self
        faults = self.faults + ([(place, fault) for place in self.places[rows].tolist()] if fault else [])
        return Batch(self.places[~rows], {n: cells.filter(~rows) for n, cells in self.cells.items()}, faults)


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    read: Callable[[list[int]], Iterator[Batch]]  # these columns; only the first batch can be had twice
    unit: str = "line"
    layout: Layout | None = None  # where the header is not the file's own
    lines_above: int = 0  # titles and notes before the table
    partitions: int = 0  # how many columns at the end come from the names of folders
    encoding: Callable[[], str | None] = lambda: None  # known once the table has been read

    @cached_property
    def sample(self) -> dict[int, pa.Array]:
        """The first rows, trimmed."""
        wanted = list(range(min(len(self.header), SAMPLE_COLUMNS)))
        cells = next(self.read(wanted), Batch(numbered(1, 0), {})).cells if wanted else {}
        return {n: pc.utf8_trim_whitespace(column[:SAMPLE_ROWS]) for n, column in cells.items()}

    def read_ahead(self, wanted: list[int]) -> Iterator[Batch]:
        """The next batch is read on a second thread while this one is in use."""
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(next, batches := self.read(wanted), None)
            while batch := coming.result():
                coming = thread.submit(next, batches, None)
                yield batch

    @property
    def place(self) -> Callable[[int], str]:
        """Names a row for the user. It may be kept, as it holds on to none of the file."""
        return partial("{}, {} {}".format, self.name, self.unit)


def numbered(first: int, rows: int) -> Int32s:
    return np.arange(first, first + rows, dtype=np.int32)


def batch_of(rows: Sequence[tuple[int, Sequence[str]]], wanted: list[int]) -> Batch:
    """From Python's rows, each with its place."""
    cells = {n: pa.array([row[n] for _, row in rows], pa.string()) for n in wanted}
    return Batch(np.array([place for place, _ in rows], np.int32), cells)


def matches(cells: pa.Array, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False), bool)
