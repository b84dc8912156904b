"""What every format is reduced to: named columns of text, read in batches."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Final, TypeAlias

import pyarrow as pa

from recloop_ingest.layouts import Layout
from recloop_schemas.errors import InputError

BATCH_ROWS: Final = 65_536

Row: TypeAlias = tuple[int, list[str] | str]
"""A row's line or number, and its cells, or else why it cannot be read."""


class NotALogError(InputError):
    """A file is something else altogether. In a folder, that is a reason to pass over it."""


class EmptyError(NotALogError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty")


@dataclass(frozen=True)
class Batch:
    places: Sequence[int]  # the line or number of each row
    columns: list[pa.Array]  # strings, empty where there is no value
    faults: list[tuple[int, str]] = field(default_factory=list)  # the rows left out: place and reason


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    read: Callable[[list[int]], Iterator[Batch]]  # the columns with these numbers; call it once
    unit: str = "line"
    layout: Layout | None = None  # where the header is not the file's own
    lines_above: int = 0  # titles and notes before the table
    encoding: Callable[[], str | None] = lambda: None  # known once the table has been read

    @property
    def place(self) -> Callable[[int], str]:
        """Names a row for the user. It may be kept, as it holds on to none of the file."""
        return partial("{}, {} {}".format, self.name, self.unit)


def as_text(value: object) -> str:
    """A cell that is not yet text. One missing value turns a column of whole ids into floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def batches(rows: Iterable[Row]) -> Iterator[Batch]:
    rows = iter(rows)
    while some := list(islice(rows, BATCH_ROWS)):
        try:
            yield _batch(some)
        except UnicodeEncodeError:
            yield _batch([(place, _encodable(cells)) for place, cells in some])


def _batch(rows: list[Row]) -> Batch:
    good = [row for row in rows if not isinstance(row[1], str)]
    columns = [pa.array(cells, pa.string()) for cells in zip(*(cells for _, cells in good), strict=True)]
    faults = [(place, reason) for place, reason in rows if isinstance(reason, str)]
    return Batch(array("q", (place for place, _ in good)), columns, faults)


def _encodable(cells: list[str] | str) -> list[str] | str:
    try:
        "".join(cells).encode()
    except UnicodeEncodeError:
        return "its text is not in the file's encoding, which --encoding sets"
    return cells
