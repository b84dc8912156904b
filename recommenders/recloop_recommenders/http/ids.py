"""Between the user's ids, which travel, and the item numbers that models work with."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recloop_recommenders.compiled import in_parallel, inline_kernel, kernel
from recloop_recommenders.draws import mix
from recloop_schemas.arrays import EMPTY, Int32s, Ragged
from recloop_schemas.dataset import Catalogue

Texts: TypeAlias = tuple[Int32s, NDArray[np.uint8]]
"""The offsets and bytes of Arrow strings."""


class ItemIds:
    """Keeps a hash table of its own, because Arrow's `index_in` would build one anew for every request."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._ids = catalogue.table["item_id"].combine_chunks()
        self._texts = _texts(self._ids)
        self._table = np.full(2 << len(self._ids).bit_length(), EMPTY, np.int32)
        _fill(self._table, self._texts)

    def __len__(self) -> int:
        return len(self._ids)

    def spell(self, rows: Ragged) -> pa.Array:
        return pa.ListArray.from_arrays(pa.array(rows.offsets, pa.int32()), self._ids.take(rows.values))

    def number(self, column: pa.ChunkedArray) -> Ragged:
        """Raises `ValueError` at an unknown id."""
        lists = column.combine_chunks()
        ids = lists.flatten()
        if ids.null_count:
            raise ValueError("the unknown item None")
        (starts, text), numbers = _texts(ids), np.empty(len(ids), np.int32)

        def look_up(rows: slice) -> None:
            _look_up(self._table, self._texts, (starts[rows.start :], text), numbers[rows])

        in_parallel(len(ids), look_up)
        if numbers.min(initial=0) == EMPTY:
            raise ValueError(f"the unknown item {ids[numbers.argmin()].as_py()!r}")
        offsets = lists.offsets.to_numpy().astype(np.int64)
        return Ragged(offsets - offsets[0], numbers)


def _texts(strings: pa.Array) -> Texts:
    _, offsets, text = (memoryview(buffer or b"").toreadonly() for buffer in strings.buffers())
    starts = np.frombuffer(offsets, np.int32)[strings.offset : strings.offset + len(strings) + 1]
    return starts, np.frombuffer(text, np.uint8)


@kernel
def _fill(table: Int32s, known: Texts) -> None:
    for item in range(len(known[0]) - 1):
        slot = _first_slot(table, known, item)
        while table[slot] != EMPTY:
            slot = (slot + 1) & (len(table) - 1)
        table[slot] = item


@kernel
def _look_up(table: Int32s, known: Texts, asked: Texts, numbers: Int32s) -> None:
    """`EMPTY` for an unknown id."""
    for row in range(len(numbers)):
        slot = _first_slot(table, asked, row)
        while table[slot] != EMPTY and not _same(known, table[slot], asked, row):
            slot = (slot + 1) & (len(table) - 1)
        numbers[row] = table[slot]


@inline_kernel
def _first_slot(table: Int32s, texts: Texts, row: int) -> Any:
    key = 0
    for at in range(texts[0][row], texts[0][row + 1]):
        key = key * 257 + texts[1][at] + 1
    return np.int64(mix(key, 0)) & (len(table) - 1)


@inline_kernel
def _same(texts: Texts, row: Any, others: Texts, other_row: int) -> bool:
    start, other = texts[0][row], others[0][other_row]
    length = texts[0][row + 1] - start
    same = length == others[0][other_row + 1] - other
    for at in range(length if same else 0):
        same &= texts[1][start + at] == others[1][other + at]
    return bool(same)
