"""Adagrad and Adam on only the rows that a step touched.

Each rule is written once, in arithmetic that suits both a GPU's tensors and the vectors of the CPU's kernels.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.cpu.matrices import aligned_zeros, padded
from recloop_recommenders.compiled import inner_kernel
from recloop_schemas.data.arrays import Floats, Int64s

ADAGRAD_FLOOR, ADAM_FLOOR = 1e-6, 1e-8


@inner_kernel
def adagrad(gradient: Any, squares: Any, rate: Any) -> tuple[Any, Any]:
    """The change to a weight, and its new squares."""
    squares = squares + gradient * gradient
    return -rate * gradient / (squares + ADAGRAD_FLOOR).sqrt(), squares


@inner_kernel
def with_momentum(gradient: Any, squares: Any, trend: Any, rate: Any, momentum: float, decay: float) -> Any:
    """The change to a weight, and its new squares and trend. Adam if squares decay, else Adagrad."""
    if decay < 1:
        squares = squares * decay + gradient * gradient * (1 - decay)
        trend = trend * momentum + gradient * (1 - momentum)
        return -rate * trend / (squares.sqrt() + ADAM_FLOOR), squares, trend
    change, squares = adagrad(gradient, squares, rate)
    trend = trend * momentum + change
    return trend, squares, trend


@dataclass(frozen=True)
class Optimiser:
    rate: float
    momentum: float
    decay: float = 1
    """Adam's β₂, or 1 for Adagrad."""

    def rates_at(self, steps: Int64s, progress: Floats) -> Floats:
        """The rates of the model's `steps`, counted from 1, at shares `progress` of a night's training.

        Adagrad's is constant. Adam's carries its bias correction, and falls to 0 as the night ends.
        """
        if self.decay == 1:
            return np.full(len(steps), float(self.rate))
        correction = (1 - self.decay**steps) ** 0.5 / (1 - self.momentum**steps)
        rates: Floats = self.rate * correction * np.minimum(1, 2 * (1 - progress))
        return rates


class WeightTable:
    """A matrix of weights, with the optimiser's memory of each."""

    def __init__(self, rows: int, width: int, optimiser: Optimiser, device: torch.device) -> None:
        padded_rows = aligned_zeros(rows, 3 if optimiser.momentum else 2, padded(width))
        self.rows = torch.from_numpy(padded_rows).to(device)[:, :, :width]
        """Each has its weights, their gradients' squares and, with momentum, their trend."""
        self.state = self.rows.transpose(0, 1)
        self.weights = self.state[0]
        self._slots = torch.zeros(rows, dtype=torch.int32, device=device)
        self._optimiser = optimiser

    def update(self, rows: Tensor, gradients: Tensor, rate: Tensor) -> None:
        """Move each of `rows` once, by the sum of its `gradients`.

        No shape depends on which rows repeat, as a CUDA graph needs.
        """
        rows = rows.long()
        self._slots.index_copy_(0, rows, torch.arange(len(rows), dtype=torch.int32, device=rows.device))
        slots = self._slots.index_select(0, rows)
        # Every copy of a row gets the same sum, so it does not matter which is written last.
        gradients = torch.zeros_like(gradients).index_add_(0, slots, gradients).index_select(0, slots)
        weights, squares, *trend = self.rows.index_select(0, rows).unbind(1)
        if trend:
            optimiser = self._optimiser
            change, *memory = with_momentum(
                gradients, squares, trend[0], rate, optimiser.momentum, optimiser.decay
            )
        else:
            change, *memory = adagrad(gradients, squares, rate)
        self.rows.index_copy_(0, rows, torch.stack([weights + change, *memory], 1))
