"""Adagrad and Adam on only the rows that a step touched.

Each rule is written once, in arithmetic that suits both tensors, for CUDA, and numba's scalars, for the CPU.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from recloop_recommenders.compiled import vector_kernel
from recloop_schemas.data.arrays import Int32s

ROOT, ONE = np.float32(0.5), np.float32(1)
ADAGRAD_FLOOR, ADAM_FLOOR = np.float32(1e-6), np.float32(1e-8)


@numba.extending.register_jitable(inline="always")  # type: ignore[untyped-decorator]
def _adagrad(gradient: Any, squares: Any, rate: Any) -> tuple[Any, Any]:
    squares = squares + gradient * gradient
    return -rate * gradient / (squares + ADAGRAD_FLOOR) ** ROOT, squares


@numba.extending.register_jitable(inline="always")  # type: ignore[untyped-decorator]
def _with_momentum(gradient: Any, squares: Any, trend: Any, rate: Any, momentum: Any, decay: Any) -> Any:
    """The change to a weight, and its new squares and trend. Adam if squares decay, else Adagrad."""
    if decay < ONE:
        squares = squares * decay + gradient * gradient * (ONE - decay)
        trend = trend * momentum + gradient * (ONE - momentum)
        return -rate * trend / (squares**ROOT + ADAM_FLOOR), squares, trend
    change, squares = _adagrad(gradient, squares, rate)
    trend = trend * momentum + change
    return trend, squares, trend


@dataclass(frozen=True)
class Optimiser:
    rate: float
    momentum: float
    decay: float = 1
    """Adam's β₂, or 1 for Adagrad."""

    def rate_at(self, step: int, progress: float) -> float:
        """The rate of the model's step number `step`, from 1, at a share `progress` of a night's training.

        Adagrad's is constant. Adam's carries its bias correction, and falls to 0 as the night ends.
        """
        if self.decay == 1:
            return self.rate
        correction: float = (1 - self.decay**step) ** 0.5 / (1 - self.momentum**step)
        return self.rate * correction * min(1, 2 * (1 - progress))


class WeightTable:
    """A matrix of weights, with the optimiser's memory of each."""

    def __init__(self, rows: int, width: int, optimiser: Optimiser, device: torch.device) -> None:
        # The weights, their gradients' squares and, with momentum, their trend.
        self.state = torch.zeros(3 if optimiser.momentum else 2, rows, width, device=device)
        self.weights = self.state[0]
        self._slots = torch.zeros(rows, dtype=torch.int32, device=device)
        self._memory = np.float32(optimiser.momentum), np.float32(optimiser.decay)

    def update(self, rows: Tensor, gradients: Tensor, rate: Tensor) -> None:
        """Move each of `rows` once, by the sum of its `gradients`, which are overwritten."""
        if self.state.is_cpu:
            arrays = self.state.numpy(), self._slots.numpy(), rows.numpy(), gradients.numpy()
            _update(*arrays, np.float32(rate.item()), *self._memory)
        else:
            self.update_with_tensors(rows, gradients, rate)

    def update_with_tensors(self, rows: Tensor, gradients: Tensor, rate: Tensor) -> None:
        """`update` in shapes that do not depend on which rows repeat, as a CUDA graph needs."""
        rows = rows.long()
        self._slots.index_copy_(0, rows, torch.arange(len(rows), dtype=torch.int32, device=rows.device))
        slots = self._slots.index_select(0, rows)
        # Every copy of a row gets the same sum, so it does not matter which is written last.
        gradients = torch.zeros_like(gradients).index_add_(0, slots, gradients).index_select(0, slots)
        weights, *memory = self.state.index_select(1, rows)
        if len(memory) == 1:
            change, *memory = _adagrad(gradients, *memory, rate)
        else:
            change, *memory = _with_momentum(gradients, *memory, rate, *self._memory)
        self.state.index_copy_(1, rows, torch.stack([weights + change, *memory]))


@vector_kernel
def _update(
    state: NDArray[np.float32],
    slots: Int32s,
    rows: Int32s,
    gradients: NDArray[np.float32],
    rate: np.float32,
    momentum: np.float32,
    decay: np.float32,
) -> None:
    for at in range(len(rows)):
        slots[rows[at]] = at
    for at in range(len(rows)):
        gradient, last = gradients[at], slots[rows[at]]
        weights, squares, trend = state[0, rows[at]], state[1, rows[at]], state[-1, rows[at]]
        if at < last:
            total = gradients[last]
            for unit in range(len(gradient)):
                total[unit] += gradient[unit]
        elif len(state) == 2:
            for unit in range(len(gradient)):
                change, squares[unit] = _adagrad(gradient[unit], squares[unit], rate)
                weights[unit] += change
        else:
            for unit in range(len(gradient)):
                change, squares[unit], trend[unit] = _with_momentum(
                    gradient[unit], squares[unit], trend[unit], rate, momentum, decay
                )
                weights[unit] += change
