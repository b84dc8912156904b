"""A network as the CPU's kernels see it: a list of operations on numbered values and layers."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.algorithms.neural.cpu.matrices import Matrix, rows_of
from recloop_recommenders.compiled import inner_kernel
from recloop_schemas.data.arrays import Int64s


class Kind(IntEnum):
    LINEAR = 0
    ADD_BIAS = 1
    ADD_POSITIONS = 2
    ADD = 3
    RELU = 4
    DROPOUT = 5
    LAYER_NORM = 6
    APPEND_ONE = 7
    GRU = 8
    DOT_LOGITS = 9
    ADDITIVE_LOGITS = 10
    SOFTMAX = 11
    ATTEND = 12


OPERATION = np.dtype(
    [(name, np.int64) for name in ("kind", "out", "left", "right", "layer")] + [("scale", float)]
)
"""Values that an operation keeps for itself follow `out`, and a second layer follows `layer`."""

LINK = np.dtype([("source", np.int64), ("target", np.int64)])
"""A matrix's gradient is the transposed value `source` times the gradient of the value `target`. The others'
is the sum of `target`'s gradient, and `source` is one of these two:"""
OVER_PLAYS, BY_POSITION = -1, -2


class Value(NamedTuple):
    data: Matrix
    gradient: Matrix


class Layer(NamedTuple):
    state: Matrix  # a row has its weights, and then the optimiser's memory of them
    gradient: Matrix
    factor: Matrix  # the weights, packed for products
    transposed: Matrix


class Tape(NamedTuple):
    """The first value is the input, and the last operation's is the output."""

    operations: NDArray[Any]  # of OPERATION
    values: Int64s  # (values, Value, Matrix)
    layers: Int64s  # (layers, Layer, Matrix)
    links: NDArray[Any]  # a LINK for each layer
    state: Matrix  # what each session's GRU starts from
    carried: Matrix  # what the next step's states are taken from; no rows if nothing is carried


class Share(NamedTuple):
    """Whole sessions of a batch, which one thread takes through the network."""

    first: int
    plays: int
    length: int  # of each session


@inner_kernel
def _matrix(table: Int64s, number: int, field: int) -> Matrix:
    return Matrix(
        table[number, field, 0], table[number, field, 1], table[number, field, 2], table[number, field, 3]
    )


@inner_kernel
def value_of(values: Int64s, number: int, share: Share) -> Value:
    data, gradient = _matrix(values, number, 0), _matrix(values, number, 1)
    return Value(rows_of(data, share.first, share.plays), rows_of(gradient, share.first, share.plays))


@inner_kernel
def layer_of(layers: Int64s, number: int) -> Layer:
    return Layer(
        _matrix(layers, number, 0),
        _matrix(layers, number, 1),
        _matrix(layers, number, 2),
        _matrix(layers, number, 3),
    )
