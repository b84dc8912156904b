"""What networks are made of. A network's formulas are written once, against `Operations`.

`TensorOperations` computes them in torch, to answer queries and to train on a GPU. `cpu.recorder` lists them
for the CPU's kernels.
"""

from typing import Protocol, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from recloop_recommenders.algorithms.neural.dropout import Dropout, no_dropout

V = TypeVar("V")
NORM_FLOOR = 1e-8


class Operations(Protocol[V]):
    """Values have a row for each play of a batch. Logits have a column for each position in its prefix."""

    def linear(self, values: V, weights: Tensor) -> V:
        """A matrix product. Columns beyond the rows of `weights` are left out."""

    def add_bias(self, values: V, bias: Tensor) -> V: ...

    def add_positions(self, values: V, scale: float, positions: Tensor) -> V:
        """`scale` times each value, and the row of `positions` for its place in the session."""

    def add(self, left: V, right: V) -> V: ...

    def relu(self, values: V) -> V: ...

    def dropout(self, values: V, rate: float) -> V: ...

    def layer_norm(self, values: V, gain: Tensor) -> V: ...

    def append_one(self, values: V) -> V: ...

    def gru(self, projected: V, gates: Tensor, candidate: Tensor) -> V:
        """The states, from x·W + b for the reset gate, the update gate and the candidate."""

    def carry(self, states: V) -> None:
        """Let each lane's `gru` go on from these in the next step. No gradient flows back to them."""

    def dot_logits(self, queries: V, keys: V, scale: float) -> V: ...

    def additive_logits(self, latest: V, earlier: V, weights: Tensor) -> V:
        """weights·sigmoid(latest + earlier)."""

    def softmax(self, logits: V) -> V: ...

    def attend(self, weights: V, values: V) -> V:
        """The weighted sum of each prefix's values."""


class TensorOperations(Operations[Tensor]):
    """Values are (sessions, length, width), and `state` is what a step before left in `carried`."""

    def __init__(self, dropout: Dropout = no_dropout, state: Tensor | None = None) -> None:
        self._dropout, self._state = dropout, state
        self.carried: Tensor | None = None

    def linear(self, values: Tensor, weights: Tensor) -> Tensor:
        return values[..., : len(weights)] @ weights

    def add_bias(self, values: Tensor, bias: Tensor) -> Tensor:
        return values + bias

    def add_positions(self, values: Tensor, scale: float, positions: Tensor) -> Tensor:
        return positions[: values.shape[1]].add(values, alpha=scale)

    def add(self, left: Tensor, right: Tensor) -> Tensor:
        return left + right

    def relu(self, values: Tensor) -> Tensor:
        return values.relu()

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        return self._dropout(values, rate)

    def layer_norm(self, values: Tensor, gain: Tensor) -> Tensor:
        return functional.layer_norm(values, gain.shape, gain, eps=NORM_FLOOR)

    def append_one(self, values: Tensor) -> Tensor:
        return functional.pad(values, (0, 1), value=1)

    def gru(self, projected: Tensor, gates: Tensor, candidate: Tensor) -> Tensor:
        units, states = len(gates), []
        state = projected.new_zeros(len(projected), units) if self._state is None else self._state
        for column in projected.unbind(1):
            to_gates, to_candidate = column.split_with_sizes([2 * units, units], 1)
            reset, update = torch.addmm(to_gates, state, gates).sigmoid().chunk(2, 1)
            proposed = torch.addmm(to_candidate, reset * state, candidate).tanh()
            states.append(state := torch.lerp(state, proposed, update))
        return torch.stack(states, 1)

    def carry(self, states: Tensor) -> None:
        self.carried = states[:, -1].detach()

    def dot_logits(self, queries: Tensor, keys: Tensor, scale: float) -> Tensor:
        return queries @ keys.mT * scale

    def additive_logits(self, latest: Tensor, earlier: Tensor, weights: Tensor) -> Tensor:
        return (latest[:, :, None] + earlier[:, None]).sigmoid_() @ weights

    def softmax(self, logits: Tensor) -> Tensor:
        return (logits + logits.new_full(logits.shape[1:], -torch.inf).triu_(1)).softmax(2)

    def attend(self, weights: Tensor, values: Tensor) -> Tensor:
        return weights @ values
