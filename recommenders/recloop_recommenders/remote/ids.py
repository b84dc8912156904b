"""Between the user's ids, which travel, and the item numbers that models work with."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recloop_recommenders.compiled import in_parallel, kernel
from recloop_recommenders.draws import mix
from recloop_schemas.data.arrays import EMPTY, Int32s, Ragged, offsets_of
from recloop_schemas.data.dataset import Catalogue

AT_ONCE = 256

Texts: TypeAlias = tuple[Int32s, NDArray[np.uint8]]
"""The offsets and bytes of Arrow strings."""


class ItemIds:
    """Has its own hash table: a full request among 600,000 ids takes 2 ms, in pandas 36 and in Arrow 72."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._ids = catalogue.table["item_id"].combine_chunks()
        self._texts = _texts(self._ids)
        self._table = np.full(2 << len(self._ids).bit_length(), EMPTY, np.int32)
        _look_up(self._table, self._texts, self._texts, np.empty(len(self), np.int32), True)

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
            _look_up(self._table, self._texts, (starts[rows.start :], text), numbers[rows], False)

        in_parallel(len(ids), look_up)
        if numbers.min(initial=0) == EMPTY:
            raise ValueError(f"the unknown item {ids[numbers.argmin()].as_py()!r}")
        return Ragged(offsets_of(lists.value_lengths().to_numpy()), numbers)


def _texts(strings: pa.Array) -> Texts:
    _, offsets, text = (memoryview(buffer or b"").toreadonly() for buffer in strings.buffers())
    starts = np.frombuffer(offsets, np.int32)[strings.offset : strings.offset + len(strings) + 1]
    return starts, np.frombuffer(text, np.uint8)


@kernel
def _look_up(table: Int32s, known: Texts, asked: Texts, numbers: Int32s, adding: bool) -> None:
    """An unknown id gets `EMPTY` or, when `adding`, its row as its number."""
    (known_starts, known_text), (starts, text), last_slot = known, asked, len(table) - 1
    slots, spare = np.empty(AT_ONCE, np.int64), np.empty(AT_ONCE, np.int32)
    for first in range(0, len(numbers), AT_ONCE):
        rows = range(first, min(first + AT_ONCE, len(numbers)))
        for row in rows:
            key = 0
            for at in range(starts[row], starts[row + 1]):
                key = key * 257 + text[np.uint32(at)] + 1
            slots[row - first] = np.int64(mix(key, 0)) & last_slot
        # The ids to compare with lie far apart in memory. A loop with no branches fetches them side by side.
        for at in range(len(rows) if len(known_text) else 0):
            spare[at] = known_text[max(0, known_starts[table[slots[at]] + 1] - 1)]
        for row in rows:
            slot, start, length = slots[row - first], starts[row], starts[row + 1] - starts[row]
            while table[slot] != EMPTY:
                other = known_starts[table[slot]]
                differs = known_starts[table[slot] + 1] - other != length
                for at in range(0 if differs else length):
                    differs |= known_text[np.uint32(other + at)] != text[np.uint32(start + at)]
                if not differs:
                    break
                slot = (slot + 1) & last_slot
            if adding:
                table[slot] = row
            numbers[row] = table[slot]
