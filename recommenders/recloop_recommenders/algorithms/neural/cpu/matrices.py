"""Views of float32 arrays for kernels.

A view is four integers, so threads share it without the contended reference count of a numpy array. Whoever
makes one keeps its array alive. Rows are padded to whole vectors with zeros, which kernels keep zero.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from recloop_recommenders.algorithms.neural.cpu.simd import (
    FLOAT,
    FLOATS,
    INT,
    VECTOR,
    WIDTH,
    Builtin,
    Vector,
    builtin,
    call,
    fma,
    splat,
    total,
)
from recloop_recommenders.compiled import inner_kernel

Singles: TypeAlias = NDArray[np.float32]


class Matrix(NamedTuple):
    address: int
    rows: int
    columns: int
    stride: int  # bytes from a row to the next


MATRIX = types.NamedUniTuple(types.int64, 4, Matrix)
CELL = MATRIX, types.int64, types.int64
"""The parameters that name a cell: a matrix, a row and a column."""
ROWS_AHEAD = 6
"""How early a row is fetched from memory."""


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def aligned_zeros(*shape: int) -> Singles:
    """An array that starts on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + WIDTH, np.float32)
    start = -memory.ctypes.data // 4 % WIDTH
    return memory[start : start + size].reshape(shape)


def view_of(array: NDArray[Any]) -> Matrix:
    return Matrix(array.ctypes.data, array.shape[0], array.shape[-1], array.strides[0])


class Memory:
    """Makes matrices, and keeps them for as long as it lives."""

    def __init__(self) -> None:
        self._arrays: list[NDArray[Any]] = []

    def keep(self, array: NDArray[Any]) -> Matrix:
        self._arrays.append(array)
        return view_of(array)

    def zeros(self, rows: int, columns: int, spare: int = 0) -> Matrix:
        # An odd number of cache lines to a row, or a column would fall into few of the cache's sets.
        return self.keep(aligned_zeros(padded(rows), padded(columns + spare) | WIDTH)[:rows, :columns])


def pointer(builder: Any, matrix: Any, row: Any, column: Any, kind: Any, size: int = 4) -> Any:
    address, stride = builder.extract_value(matrix, 0), builder.extract_value(matrix, 3)
    offset = builder.add(builder.mul(row, stride), builder.mul(column, column.type(size)))
    cell = builder.gep(builder.inttoptr(address, ir.IntType(8).as_pointer()), [offset])
    return builder.bitcast(cell, kind.as_pointer())


@builtin(VECTOR, *CELL)
def load(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    return builder.load(pointer(builder, matrix, row, column, FLOATS), align=4)


@builtin(types.none, *CELL, VECTOR)
def store(builder: Any, matrix: Any, row: Any, column: Any, values: Any) -> None:
    builder.store(values, pointer(builder, matrix, row, column, FLOATS), align=4)


@builtin(types.float32, *CELL)
def get(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    return builder.load(pointer(builder, matrix, row, column, FLOAT))


@builtin(types.none, *CELL, types.float32)
def put(builder: Any, matrix: Any, row: Any, column: Any, value: Any) -> None:
    builder.store(value, pointer(builder, matrix, row, column, FLOAT))


@builtin(types.none, *CELL, types.int32)
def put_integer(builder: Any, matrix: Any, row: Any, column: Any, value: Any) -> None:
    builder.store(value, pointer(builder, matrix, row, column, INT))


def _prefetch(writing: bool) -> Builtin:
    @builtin(types.none, *CELL)
    def fetch(builder: Any, matrix: Any, row: Any, column: Any) -> None:
        cell = pointer(builder, matrix, row, column, ir.IntType(8))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), cell, INT(int(writing)), INT(3), INT(1))

    return fetch


_to_read, _to_write = _prefetch(writing=False), _prefetch(writing=True)


@inner_kernel
def prefetch_row(matrix: Matrix, row: int) -> None:
    for at in vectors(matrix):
        _to_read(matrix, row, at)


@inner_kernel
def claim(matrix: Matrix) -> None:
    """Prefetch what is about to be written. Taking it from another core's cache would stall each store."""
    for row in range(matrix.rows):
        for at in vectors(matrix):
            _to_write(matrix, row, at)


@inner_kernel
def accumulate(matrix: Matrix, row: int, column: int, values: Vector) -> None:
    store(matrix, row, column, load(matrix, row, column) + values)


@inner_kernel
def vectors(matrix: Matrix) -> range:
    """The first column of each vector in a row."""
    return range(0, matrix.columns, WIDTH)


@inner_kernel
def part(matrix: Matrix, row: int, rows: int, column: int, columns: int) -> Matrix:
    """So many rows and columns from this cell on, or as many as there are."""
    rows, columns = min(rows, matrix.rows - row), min(columns, matrix.columns - column)
    return Matrix(matrix.address + row * matrix.stride + 4 * column, rows, columns, matrix.stride)


@inner_kernel
def rows_of(matrix: Matrix, row: int, rows: int) -> Matrix:
    return part(matrix, row, rows, 0, matrix.columns)


@inner_kernel
def every(matrix: Matrix, step: int, row: int) -> Matrix:
    """`matrix[row::step]`, where `step` divides the rows."""
    return Matrix(
        matrix.address + row * matrix.stride, matrix.rows // step, matrix.columns, step * matrix.stride
    )


@inner_kernel
def dot(left: Matrix, row: int, right: Matrix, other: int) -> float:
    products = splat(0)
    for at in vectors(left):
        products = fma(load(left, row, at), load(right, other, at), products)
    result: float = total(products)
    return result


@inner_kernel
def add_scaled(matrix: Matrix, row: int, scale: float, source: Matrix, other: int) -> None:
    for at in vectors(matrix):
        store(matrix, row, at, fma(scale, load(source, other, at), load(matrix, row, at)))


@inner_kernel
def copy_row(matrix: Matrix, row: int, source: Matrix, other: int) -> None:
    for at in vectors(matrix):
        store(matrix, row, at, load(source, other, at))


@inner_kernel
def clear(matrix: Matrix) -> None:
    for row in range(matrix.rows):
        for at in vectors(matrix):
            store(matrix, row, at, 0)
