"""Matrix products that a kernel can call. Each number is summed in one order, whatever the shapes.

A library's product promises no such order, and cannot be called in bfloat16 without Python. With AVX-512
BF16, the factors are rounded to bfloat16, two to a cell, and multiplied twice as fast. Sums are float32.
"""

from itertools import chain
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from recloop_recommenders.algorithms.neural.cpu.matrices import (
    CELL,
    MATRIX,
    ROWS_AHEAD,
    Matrix,
    Memory,
    claim,
    load,
    padded,
    part,
    pointer,
    prefetch_row,
    store,
    vectors,
)
from recloop_recommenders.algorithms.neural.cpu.simd import (
    FLOAT,
    FLOATS,
    INTS,
    VECTOR,
    WIDTH,
    broadcast,
    builtin,
    call,
    fma,
    integers,
    shuffle,
    splat,
)
from recloop_recommenders.compiled import inner_kernel

_FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
HAS_BFLOAT16 = "+avx512bf16" in _FEATURES
PER_CELL = 2 if HAS_BFLOAT16 else 1
"""How many numbers a packed cell holds: 2 for products in bfloat16, 1 for float32."""

# The sums of a tile stay in registers.
TILE_ROWS, TILE_VECTORS = 6, 4 if "+avx512f" in _FEATURES else 1
BLOCK = 256
"""The longest side of the parts of its factors that a product works on at a time."""


class Workspace(NamedTuple):
    """What one thread needs for products."""

    left: Matrix
    right: Matrix
    per_cell: int


def precision() -> str:
    return "bfloat16" if PER_CELL == 2 else "float32"


def new_workspace(memory: Memory) -> Workspace:
    return Workspace(memory.zeros(BLOCK, BLOCK), memory.zeros(BLOCK, BLOCK), PER_CELL)


def new_factor(memory: Memory, rows: int, columns: int) -> Matrix:
    """Room for `pack` to put a right-hand factor of this shape."""
    return memory.zeros(padded(rows) // PER_CELL, columns)


@inner_kernel
def pack(matrix: Matrix, factor: Matrix, per_cell: int) -> None:
    """Make a right-hand factor: in bfloat16, each of its rows holds two of the matrix."""
    for row in range(0, matrix.rows, per_cell):
        into = row >> (per_cell - 1)
        for ahead in range(row + ROWS_AHEAD, min(row + ROWS_AHEAD + per_cell, matrix.rows)):
            prefetch_row(matrix, ahead)
        for at in vectors(matrix):
            values = load(matrix, row, at)
            if per_cell == 2:
                values = _paired(values, load(matrix, row + 1, at) if row + 1 < matrix.rows else splat(0))
            store(factor, into, at, values)


@inner_kernel
def pack_transposed(matrix: Matrix, factor: Matrix, space: Workspace) -> None:
    """`pack` of the transpose. The matrix's rows are padded to whole vectors, as its columns are."""
    tile = part(space.right, 0, WIDTH, 0, WIDTH)
    for row in range(0, matrix.rows, WIDTH):
        for at in vectors(matrix):
            _transpose(part(matrix, row, WIDTH, at, WIDTH), tile)
            pack(tile, part(factor, at >> (space.per_cell - 1), WIDTH, row, WIDTH), space.per_cell)


@inner_kernel
def multiply(left: Matrix, factor: Matrix, out: Matrix, add: bool, space: Workspace) -> None:
    """`left` times a packed factor, in place of `out` or added to it."""
    for inner in range(0, left.columns, BLOCK):
        right = part(factor, inner // space.per_cell, BLOCK, 0, factor.columns)
        for row in range(0, left.rows, BLOCK):
            block = part(left, row, BLOCK, inner, BLOCK)
            depth = -(-block.columns // space.per_cell)
            if space.per_cell == 2:
                for number in range(block.rows):
                    for at in vectors(block):
                        _store_rounded(space.left, number, at, load(block, number, at))
                block = space.left
            sums = part(out, row, BLOCK, 0, out.columns)
            _tiles(
                Matrix(block.address, sums.rows, depth, block.stride),
                4,
                right,
                sums,
                add or inner > 0,
                space.per_cell,
            )


@inner_kernel
def multiply_transposed(left: Matrix, right: Matrix, out: Matrix, space: Workspace) -> None:
    """Make `out` the transpose of `left` times `right`."""
    for inner in range(0, left.rows, BLOCK):
        depth = -(-min(BLOCK, left.rows - inner) // space.per_cell)
        for column in range(0, out.columns, BLOCK):
            pack(part(right, inner, BLOCK, column, BLOCK), space.right, space.per_cell)
            for row in range(0, out.rows, BLOCK):
                pack(part(left, inner, BLOCK, row, BLOCK), space.left, space.per_cell)
                sums = part(out, row, BLOCK, column, BLOCK)
                turned = Matrix(space.left.address, sums.rows, depth, 4)
                _tiles(turned, space.left.stride, space.right, sums, inner > 0, space.per_cell)


@inner_kernel
def _tiles(left: Matrix, step: int, right: Matrix, out: Matrix, add: bool, per_cell: int) -> None:
    """`step` is the bytes from a column of `left` to the next."""
    for column in range(0, out.columns, TILE_VECTORS * WIDTH):
        panel = part(right, 0, right.rows, column, TILE_VECTORS * WIDTH)
        following = part(right, 0, left.columns, column + TILE_VECTORS * WIDTH, TILE_VECTORS * WIDTH)
        for row in range(0, out.rows, TILE_ROWS):
            # Another core may have packed it, so the next panel is fetched bit by bit during this one.
            for ahead in range(row, min(row + TILE_ROWS, following.rows)):
                prefetch_row(following, ahead)
            sums = part(out, row, TILE_ROWS, column, TILE_VECTORS * WIDTH)
            claim(sums)
            count = -(-sums.columns // WIDTH)
            _tile(part(left, row, TILE_ROWS, 0, left.columns), step, panel, sums, add, count, per_cell)


@builtin(types.none, MATRIX, types.int64, MATRIX, MATRIX, types.boolean, types.int64, types.int64)
def _tile(
    builder: Any, left: Any, step: Any, right: Any, out: Any, add: Any, count: Any, per_cell: Any
) -> None:
    """One unrolled loop for each `count` of vectors in a row, and each precision."""
    index = step.type
    # A tile with too few rows repeats its last.
    last = builder.sub(builder.extract_value(out, 1), index(1))
    rows = [call(builder, "llvm.smin.i64", index, index(row), last) for row in range(TILE_ROWS)]

    def loop(columns: list[Any], multiply_add: Any) -> None:
        cells = [[pointer(builder, out, row, column, FLOATS) for column in columns] for row in rows]
        sums = [[cgutils.alloca_once(builder, FLOATS, zfill=True) for _ in columns] for _ in rows]
        pairs = list(zip(chain(*cells), chain(*sums), strict=True))
        with builder.if_then(add):
            for cell, running in pairs:
                builder.store(builder.load(cell, align=4), running)
        with cgutils.for_range(builder, builder.extract_value(left, 2)) as inner:
            others = [
                builder.load(pointer(builder, right, inner.index, at, FLOATS), align=4) for at in columns
            ]
            for row, of_row in zip(rows, sums, strict=True):
                cell = pointer(builder, left, row, builder.mul(inner.index, step), FLOAT, size=1)
                own = broadcast(builder, builder.load(cell))
                for other, running in zip(others, of_row, strict=True):
                    builder.store(multiply_add(builder, own, other, builder.load(running)), running)
        for cell, running in pairs:
            builder.store(builder.load(running), cell, align=4)

    for numbers, multiply_add in {1: fma, 2: _add_products_of_pairs}.items() if HAS_BFLOAT16 else [(1, fma)]:
        for size in range(1, TILE_VECTORS + 1):
            matches = (
                builder.icmp_signed("==", *pair)
                for pair in [(per_cell, index(numbers)), (count, index(size))]
            )
            with builder.if_then(builder.and_(*matches)):
                loop([index(WIDTH * number) for number in range(size)], multiply_add)


def _add_products_of_pairs(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    pairs = builder.bitcast(left, INTS), builder.bitcast(right, INTS)
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, addend, *pairs)


def _bfloat16(builder: Any, values: Any) -> Any:
    """The nearest bfloat16, in the low half of each integer."""
    return builder.lshr(builder.add(builder.bitcast(values, INTS), integers(0x8000)), integers(16))


@builtin(VECTOR, VECTOR, VECTOR)
def _paired(builder: Any, low: Any, high: Any) -> Any:
    raised = builder.shl(_bfloat16(builder, high), integers(16))
    return builder.bitcast(builder.or_(_bfloat16(builder, low), raised), FLOATS)


@builtin(types.none, *CELL, VECTOR)
def _store_rounded(builder: Any, matrix: Any, row: Any, column: Any, values: Any) -> None:
    halves = ir.VectorType(ir.IntType(16), WIDTH)
    cell = pointer(builder, matrix, row, column, halves, size=2)
    builder.store(builder.trunc(_bfloat16(builder, values), halves), cell, align=4)


@builtin(types.none, MATRIX, MATRIX)
def _transpose(builder: Any, tile: Any, out: Any) -> None:
    """Of 16 by 16 numbers: interleaving the upper rows with the lower, four times over, turns them."""
    index, half = ir.IntType(64), WIDTH // 2
    rows = [load(builder, tile, index(row), index(0)) for row in range(WIDTH)]
    zips = [[start + place // 2 + place % 2 * WIDTH for place in range(WIDTH)] for start in (0, half)]
    for _ in range(4):
        rows = [
            shuffle(builder, rows[row], rows[row + half], places) for row in range(half) for places in zips
        ]
    for row, values in enumerate(rows):
        store(builder, out, index(row), index(0), values)
