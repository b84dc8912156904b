"""Makes a network's tape, by going through its formulas once."""

import numpy as np
import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.cpu.matrices import Matrix, Memory, Singles, aligned_zeros, padded
from recloop_recommenders.algorithms.neural.cpu.products import new_factor
from recloop_recommenders.algorithms.neural.cpu.simd import WIDTH
from recloop_recommenders.algorithms.neural.cpu.tape import (
    BY_POSITION,
    LINK,
    OPERATION,
    OVER_PLAYS,
    Kind,
    Layer,
    Tape,
    Value,
)
from recloop_recommenders.algorithms.neural.dropout import Masks, shifts
from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.operations import Operations
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_schemas.data.arrays import Int64s
from recloop_schemas.settings.neural import NeuralSettings

NOTHING = Matrix(0, 0, 0, 0)


class Recorder(Operations[int]):
    """A value is its number. Layers come as the places of their weights in the table `layers`.

    The tape has a padded copy of each layer, and `write_back` returns what was learnt to the table.
    """

    def __init__(self, network: Network[NeuralSettings], weights: Weights, masks: Masks, plays: int) -> None:
        self._memory, self._masks, self._shifts, self._plays = Memory(), masks, shifts(), plays
        self._context, self._table = network.context or 1, weights.tables["layers"].state[:, 0].numpy()
        self._operations: list[tuple[float, ...]] = []
        self._values: list[Value] = []
        self._layers: list[Layer] = []
        self._links: list[tuple[int, int]] = []
        self._copies: list[tuple[Int64s, Singles]] = []
        self._state = self._carried = NOTHING
        inputs = self._value(weights.tables[network.input_table].weights.shape[1])
        network.encode(self, weights.split(torch.arange(self._table.shape[1])), inputs)
        self.tape = Tape(
            np.array(self._operations, OPERATION),
            np.array(self._values),
            np.array(self._layers),
            np.array(self._links, LINK),
            self._state,
            self._carried,
        )

    def write_back(self) -> None:
        for places, copy in self._copies:
            self._table[:, places] = copy

    def linear(self, values: int, weights: Tensor) -> int:
        out = self._operation(Kind.LINEAR, weights.shape[1], values)
        self._layer(weights, values, out)
        return out

    def add_bias(self, values: int, bias: Tensor) -> int:
        out = self._operation(Kind.ADD_BIAS, len(bias), values)
        self._layer(bias[None], OVER_PLAYS, out)
        return out

    def add_positions(self, values: int, scale: float, positions: Tensor) -> int:
        out = self._operation(Kind.ADD_POSITIONS, positions.shape[1], values, scale=scale)
        self._layer(positions, BY_POSITION, out)
        return out

    def add(self, left: int, right: int) -> int:
        return self._operation(Kind.ADD, self._width(left), left, right)

    def relu(self, values: int) -> int:
        return self._operation(Kind.RELU, self._width(values), values)

    def dropout(self, values: int, rate: float) -> int:
        if not rate:
            return values
        # The mask stands in the list of values, as a matrix whose every row is the whole mask.
        mask = Matrix(self._masks[rate][next(self._shifts) :].ctypes.data, self._plays, 0, 0)
        self._values.append(Value(mask, NOTHING))
        return self._operation(Kind.DROPOUT, self._width(values), values, len(self._values) - 1)

    def layer_norm(self, values: int, gain: Tensor) -> int:
        out = self._operation(Kind.LAYER_NORM, len(gain), values)
        self._layer(gain[None], OVER_PLAYS, self._value(len(gain)))
        return out

    def append_one(self, values: int) -> int:
        return self._operation(Kind.APPEND_ONE, self._width(values) + 1, values)

    def gru(self, projected: int, gates: Tensor, candidate: Tensor) -> int:
        units = len(gates)
        # The gates do not start on whole vectors, so the last vector of a row reaches past its end.
        self._values[projected] = self._new_value(3 * units, spare=WIDTH)
        self._state = self._memory.zeros(self._plays, units)
        out = self._operation(Kind.GRU, units, projected)
        before, opened = self._value(units), self._value(2 * units, spare=WIDTH)
        self._layer(gates, before, opened)
        self._layer(candidate, self._value(units), self._value(units))
        return out

    def carry(self, states: int) -> None:
        self._carried = self._values[states].data

    def dot_logits(self, queries: int, keys: int, scale: float) -> int:
        return self._operation(Kind.DOT_LOGITS, self._context, queries, keys, scale)

    def additive_logits(self, latest: int, earlier: int, weights: Tensor) -> int:
        out = self._operation(Kind.ADDITIVE_LOGITS, self._context, latest, earlier)
        self._layer(weights[None], OVER_PLAYS, self._value(len(weights)))
        return out

    def softmax(self, logits: int) -> int:
        return self._operation(Kind.SOFTMAX, self._context, logits)

    def attend(self, weights: int, values: int) -> int:
        return self._operation(Kind.ATTEND, self._width(values), weights, values)

    def _width(self, values: int) -> int:
        return self._values[values].data.columns

    def _new_value(self, width: int, spare: int) -> Value:
        return Value(*(self._memory.zeros(self._plays, width, spare) for _ in Value._fields))

    def _value(self, width: int, spare: int = 0) -> int:
        self._values.append(self._new_value(width, spare))
        return len(self._values) - 1

    def _operation(self, kind: Kind, width: int, left: int, right: int = 0, scale: float = 1) -> int:
        out = self._value(width)
        self._operations.append((kind, out, left, right, len(self._layers), scale))
        return out

    def _layer(self, places: Tensor, source: int, target: int) -> None:
        (rows, columns), memory = places.shape, self._memory
        state = aligned_zeros(padded(rows), len(self._table), padded(columns))
        copy = state[:rows, :, :columns].transpose(1, 0, 2)
        copy[:] = self._table[:, places.numpy()]
        self._copies.append((places.numpy(), copy))
        self._links.append((source, target))
        factors = new_factor(memory, rows, columns), new_factor(memory, columns, rows)
        self._layers.append(
            Layer(memory.keep(state[:rows, :, :columns]), memory.zeros(rows, columns), *factors)
        )
