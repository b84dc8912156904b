"""What all events share: an identity, and for those that carry rows, an Arrow layout."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from recloop_schemas.data.arrays import Ragged

Topic: TypeAlias = Literal["control", "history", "seeds", "recommendations", "listens", "models", "status"]

ITEMS = pa.list_(pa.int32())


class Series(NamedTuple):
    """Names the blocks that belong together, such as the listens of round 7. In a folder it is one file."""

    name: str
    kind: str
    number: int

    def __str__(self) -> str:
        return f"{self.name} of {self.kind} {self.number}"


class Event(BaseModel):
    """A fact in the log. Two events with one `identity` are copies of each other."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, arbitrary_types_allowed=True
    )

    topic: ClassVar[Topic]
    name: ClassVar[str]

    kind: str
    number: int = Field(default=0, ge=0)
    """Which round, iteration or night."""
    block: int = Field(default=0, ge=0)
    """Which part of its series this is, from 0."""
    blocks: int = Field(default=1, ge=1)
    """How many parts the series has."""

    @property
    def series(self) -> Series:
        return Series(self.name, self.kind, self.number)

    @property
    def identity(self) -> tuple[Series, int]:
        return self.series, self.block

    def header(self) -> dict[str, Any]:
        """Every field that is not a column, as JSON values."""
        return self.model_dump(mode="json")

    def fingerprint(self) -> str:
        """Equal for equal contents, however they were encoded on the way."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class Block(Event):
    """An event with rows. The fields named in `layout` are its columns.

    A column of numbers or flags is a numpy array, one of `ITEMS` a `Ragged`, and any other an Arrow array.
    """

    layout: ClassVar[pa.Schema]
    unhashed: ClassVar[tuple[str, ...]] = ()
    """Columns that describe, or follow from the settings. They are in no hash that tells runs apart."""

    @classmethod
    def from_arrow(cls, header: Mapping[str, Any], table: pa.Table | pa.RecordBatch) -> Self:
        columns = {field.name: _from_arrow(table[field.name].cast(field.type)) for field in cls.layout}
        return cls(**header, **columns)

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        """The rows of all the blocks, in the order given, under the header of the first."""
        columns = {name: _concat([getattr(block, name) for block in blocks]) for name in cls.layout.names}
        return blocks[0].model_copy(update=columns)

    @property
    def rows(self) -> int:
        return len(getattr(self, self.layout.names[0]))

    def columns(self) -> list[Any]:
        return [getattr(self, name) for name in self.layout.names]

    def to_arrow(self) -> pa.RecordBatch:
        arrays = [column.to_arrow() if isinstance(column, Ragged) else column for column in self.columns()]
        return pa.record_batch(arrays, schema=self.layout)

    def header(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(self.layout.names))

    def fingerprint(self) -> str:
        return digest_of([self])


def digest_of(blocks: Iterable[Block]) -> str:
    """A hash of the decoded rows, the same wherever they are cut into blocks."""
    hashes: dict[tuple[int, int], Any] = {}
    for block in blocks:
        hashed = [getattr(block, name) for name in block.layout.names if name not in block.unhashed]
        for column_number, column in enumerate(hashed):
            for part_number, part in enumerate(_buffers(column)):
                hashes.setdefault((column_number, part_number), hashlib.sha256()).update(part)
    return hashlib.sha256(b"".join(part.digest() for part in hashes.values())).hexdigest()


def _buffers(column: Any) -> list[Any]:
    if isinstance(column, Ragged):
        return [column.lengths, np.ascontiguousarray(column.values)]
    if isinstance(column, np.ndarray):
        return [np.ascontiguousarray(column)]
    if pa.types.is_binary(column.type):
        return [b"".join(column.to_pylist())]
    return ["".join(map("{!a},".format, column.to_pylist())).encode()]


def _from_arrow(column: pa.Array | pa.ChunkedArray) -> Any:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if column.type == ITEMS:
        return Ragged.from_arrow(column)
    if pa.types.is_primitive(column.type):
        return column.to_numpy(zero_copy_only=False, writable=True)
    return column


def _concat(parts: list[Any]) -> Any:
    if isinstance(parts[0], Ragged):
        return Ragged.concat(parts)
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)
