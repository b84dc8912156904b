"""NARM's attention logits: by autograd, and fused for training on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.precision import is_cpu_single
from recloop_recommenders.algorithms.neural.vector_math import ONE, ZERO, Singles, exp
from recloop_recommenders.compiled import vector_kernel


def additive_logits(latest: Tensor, earlier: Tensor, weights: Tensor) -> Tensor:
    """weights·sigmoid(latest + earlier) by (row, a prefix's end, a position). Only the prefix's are sure."""
    if is_cpu_single(latest):
        fused: Tensor = _FusedLogits.apply(latest, earlier, weights)
        return fused
    return (latest[:, :, None] + earlier[:, None]).sigmoid_() @ weights


class _FusedLogits(torch.autograd.Function):
    """sigmoid(a + b) is 1 / (1 + exp(-a)·exp(-b)), so a pair of positions needs no exp and no memory."""

    @staticmethod
    def forward(kept: Any, latest: Tensor, earlier: Tensor, weights: Tensor) -> Tensor:
        kept.values = _odds(latest.numpy()), _odds(earlier.numpy()), weights.numpy()
        return torch.from_numpy(_logits(*kept.values))

    @staticmethod
    def backward(kept: Any, to_logits: Tensor) -> tuple[Tensor, ...]:
        latest, earlier, weights = kept.values
        return tuple(
            map(torch.from_numpy, _logits_back(latest, earlier, weights, to_logits.contiguous().numpy()))
        )


@vector_kernel
def _odds(values: Singles) -> Singles:
    flat, odds = values.ravel(), np.empty(values.size, np.float32)
    for at in range(len(flat)):
        odds[at] = exp(-flat[at])
    return odds.reshape(values.shape)


@vector_kernel
def _logits(latest: Singles, earlier: Singles, weights: Singles) -> Singles:
    rows, length, units = latest.shape
    logits = np.zeros((rows, length, length), np.float32)
    for row in range(rows):
        for end in range(length):
            for at in range(end + 1):
                total = ZERO
                for unit in range(units):
                    total += weights[unit] / (ONE + latest[row, end, unit] * earlier[row, at, unit])
                logits[row, end, at] = total
    return logits


@vector_kernel
def _logits_back(
    latest: Singles, earlier: Singles, weights: Singles, to_logits: Singles
) -> tuple[Singles, Singles, Singles]:
    rows, length, units = latest.shape
    to_latest, to_earlier, to_weights = np.zeros_like(latest), np.zeros_like(earlier), np.zeros_like(weights)
    for row in range(rows):
        for end in range(length):
            for at in range(end + 1):
                slope = to_logits[row, end, at]
                for unit in range(units):
                    gate = ONE / (ONE + latest[row, end, unit] * earlier[row, at, unit])
                    to_weights[unit] += slope * gate
                    to_sum = slope * weights[unit] * gate * (ONE - gate)
                    to_latest[row, end, unit] += to_sum
                    to_earlier[row, at, unit] += to_sum
    return to_latest, to_earlier, to_weights
