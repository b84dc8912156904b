"""Each query's best items. A rough product finds the contenders, and an exact one ranks them."""

from typing import NamedTuple

import numpy as np

from recloop_recommenders.algorithms.neural.cpu.matrices import (
    Matrix,
    Memory,
    Singles,
    aligned_zeros,
    get,
    load,
    padded,
    part,
    rows_of,
    vectors,
    view_of,
)
from recloop_recommenders.algorithms.neural.cpu.products import (
    Workspace,
    multiply,
    new_factor,
    new_workspace,
    pack_transposed,
)
from recloop_recommenders.algorithms.neural.cpu.simd import WIDTH, any_reaches, exact_dot
from recloop_recommenders.compiled import inner_kernel, kernel
from recloop_recommenders.ranking import offer
from recloop_schemas.data.arrays import Int32s, Int64s, UInt64s

QUERIES_PER_BLOCK, ITEMS_PER_BLOCK = 192, 512
"""A block of scores stays in a core's own cache."""


class PackedItems(NamedTuple):
    """Longest first: those tend to score highest, and once they fill a playlist few others contend."""

    rows: Matrix
    factor: Matrix  # transposed, and packed for products
    numbers: Int32s
    errors: Singles  # times a vector's norm, the most by which a rough score can miss


class Sieve:
    def __init__(self, table: Singles) -> None:
        norms, self._memory = np.linalg.norm(table, axis=1), Memory()
        order, space = np.argsort(-norms).astype(np.int32), new_workspace(self._memory)
        # Rounding a factor to bfloat16 costs up to 2⁻⁸ of it, and each addition up to one eps of the sum.
        error = 2 * table.shape[1] * np.finfo(np.float32).eps + (2.01 * 2**-8 if space.per_cell == 2 else 0)
        rows = self._memory.keep(_padded_copy(table[order]))
        factor = new_factor(self._memory, rows.columns, rows.rows)
        _pack(rows, factor, space)
        self._items = PackedItems(rows, factor, order, (error * norms[order]).astype(np.float32))
        self._places = np.argsort(order)

    def fill(self, queries: Singles, ties: UInt64s, playlists: Int32s, scores: Singles) -> None:
        memory, norms = Memory(), np.linalg.norm(queries, axis=1)
        copy, rough = memory.keep(_padded_copy(queries)), memory.zeros(QUERIES_PER_BLOCK, ITEMS_PER_BLOCK)
        _sift(self._items, copy, norms, rough, new_workspace(memory), ties, playlists, scores)

    def rank(
        self, contenders: Int64s, queries: Singles, ties: UInt64s, playlists: Int32s, scores: Singles
    ) -> None:
        """`fill` from each query's `contenders` alone."""
        copy = _padded_copy(queries)
        _rank(self._items, self._places[contenders], view_of(copy), ties, playlists, scores)


def _padded_copy(values: Singles) -> Singles:
    copy = aligned_zeros(*map(padded, values.shape))[: len(values), : values.shape[1]]
    copy[:] = values
    return copy


@inner_kernel
def _exact(queries: Matrix, query: int, rows: Matrix, row: int) -> np.float32:
    # Rounding a sum in double precision makes its order of addition all but irrelevant.
    total = 0.0
    for at in vectors(queries):
        total += exact_dot(load(queries, query, at), load(rows, row, at))
    return np.float32(total)


@kernel
def _pack(rows: Matrix, factor: Matrix, space: Workspace) -> None:
    pack_transposed(rows, factor, space)


@kernel
def _sift(
    items: PackedItems,
    queries: Matrix,
    norms: Singles,
    rough: Matrix,
    space: Workspace,
    ties: UInt64s,
    playlists: Int32s,
    scores: Singles,
) -> None:
    length, hashes = playlists.shape[1], np.empty(playlists.shape, np.uint64)
    for start in range(0, queries.rows, rough.rows):
        asked = rows_of(queries, start, rough.rows)
        for first in range(0, items.rows.rows, rough.columns):
            factor = part(items.factor, 0, items.factor.rows, first, rough.columns)
            block = part(rough, 0, asked.rows, 0, factor.columns)
            multiply(asked, factor, block, False, space)
            for row in range(asked.rows):
                query, filled = start + row, min(first, length)
                error = norms[query] * items.errors[first]
                floor = scores[query, -1] - error if filled == length else np.float32(-np.inf)
                for at in vectors(block):
                    if not any_reaches(load(block, row, at), floor):
                        continue
                    playlist, kept, hashed = playlists[query], scores[query], hashes[query]
                    for column in range(at, min(at + WIDTH, block.columns)):
                        if get(block, row, column) >= floor:
                            score = _exact(asked, row, items.rows, first + column)
                            item = items.numbers[first + column]
                            filled = offer(playlist, kept, hashed, filled, item, score, ties[query])
                            floor = kept[-1] - error if filled == length else floor


@kernel
def _rank(
    items: PackedItems, places: Int64s, queries: Matrix, ties: UInt64s, playlists: Int32s, scores: Singles
) -> None:
    hashes = np.empty(playlists.shape[1], np.uint64)
    for query in range(queries.rows):
        filled = 0
        for place in places[query]:
            score, item = _exact(queries, query, items.rows, place), items.numbers[place]
            filled = offer(playlists[query], scores[query], hashes, filled, item, score, ties[query])
