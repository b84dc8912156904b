"""The formulas of `losses` for the CPU, a row of scores at a time while it is in the fastest cache.

Each replaces the scores by the loss's gradient, and returns the loss. The helpers are inlined, since a call
may reach a copy that adds in another order, depending on whether the kernel came from the cache.
"""

import numpy as np

from recloop_recommenders.algorithms.neural.losses import ELU, EXCLUDED, GUARD
from recloop_recommenders.algorithms.neural.vector_math import (
    ONE,
    TWO,
    ZERO,
    Single,
    Singles,
    exp,
    largest,
    sigmoid,
)
from recloop_recommenders.compiled import inline_kernel, vector_kernel
from recloop_schemas.data.arrays import Int32s

_ELU, _EXCLUDED, _GUARD = map(np.float32, [ELU, EXCLUDED, GUARD])
LOSSES = ("bpr-max", "top1-max", "cross-entropy")


@vector_kernel
def in_batch(scores: Singles, correction: Singles, loss: int, elu: bool, regularisation: Single) -> float:
    """(plays, candidates), with play n's target in column n. `loss` is a place in `LOSSES`."""
    count, total = scores.shape[1], 0.0
    slopes, weights, work = (
        np.ones(count, np.float32),
        np.empty(count, np.float32),
        np.empty(count, np.float32),
    )
    for play in range(len(scores)):
        row = scores[play]
        for at in range(count):
            row[at] -= correction[at]
        if elu:
            for at in range(count):
                bent = _ELU * exp(min(row[at], ZERO))
                slopes[at] = ONE if row[at] > ZERO else bent
                row[at] = row[at] if row[at] > ZERO else bent - _ELU
        if loss == 0:
            total += _bpr_max(row, play, regularisation, weights, work)
        elif loss == 1:
            total += _top1_max(row, play, weights, work)
        else:
            total += _cross_entropy(row, play)
        for at in range(count if elu else 0):
            row[at] *= slopes[at]
    return total


@vector_kernel
def sampled_softmax(
    near: Singles, drawn: Singles, correction: Singles, inputs: Int32s, negatives: Int32s
) -> float:
    """Over each play's `near` scores, the target's first, and those `drawn` of items outside its prefix."""
    (rows, length), width, total = inputs.shape, near.shape[1], 0.0
    scores, lowered = np.empty(width + len(negatives), np.float32), np.empty_like(correction)
    others = scores[width:]
    for play in range(rows * length):
        item, source = inputs[play // length, play % length], lowered if play % length else correction
        own, row = near[play], drawn[play]
        for at in range(len(negatives)):
            lowered[at] = -_EXCLUDED if negatives[at] == item else source[at]
        for at in range(len(negatives)):
            others[at] = row[at] - lowered[at]
        for at in range(width):
            scores[at] = own[at]
        total += _cross_entropy(scores, 0)
        for at in range(width):
            own[at] = scores[at]
        for at in range(len(negatives)):
            row[at] = others[at]
    return total


@inline_kernel
def _cross_entropy(row: Singles, own: int) -> float:
    top, total = largest(row), ZERO
    for at in range(len(row)):
        row[at] = exp(row[at] - top)
        total += row[at]
    for at in range(len(row)):
        row[at] *= ONE / total
    loss = -np.log(row[own])
    row[own] -= ONE
    return float(loss)


@inline_kernel
def _weigh(row: Singles, own: int, weights: Singles) -> tuple[Single, Single, Single]:
    """Take the target out of the row, and weigh the others. Returns it, their top score and their total."""
    target, row[own] = row[own], _EXCLUDED
    top, total = largest(row), ZERO
    for at in range(len(row)):
        weights[at] = exp(row[at] - top)
        total += weights[at]
    row[own] = weights[own] = ZERO
    return target, top, total


@inline_kernel
def _bpr_max(row: Singles, own: int, regularisation: Single, weights: Singles, wins: Singles) -> float:
    target, top, total = _weigh(row, own, weights)
    odds, share = exp(top - target), ONE / total
    win = win_squared = penalty = ZERO
    for at in range(len(row)):
        wins[at] = ONE / (ONE + weights[at] * odds)  # the sigmoid of target - score, with no exp of its own
        win += weights[at] * wins[at]
        win_squared += weights[at] * wins[at] * wins[at]
        penalty += weights[at] * row[at] * row[at]
    win, win_squared, penalty = win * share, win_squared * share, penalty * share
    scale = ONE / (win + _GUARD)
    for at in range(len(row)):
        size = row[at] * (row[at] + TWO) - penalty
        row[at] = weights[at] * share * ((win - wins[at] * wins[at]) * scale + regularisation * size)
    row[own] = (win_squared - win) * scale
    return float(np.log(scale) + regularisation * penalty)


@inline_kernel
def _top1_max(row: Singles, own: int, weights: Singles, slopes: Singles) -> float:
    target, _, total = _weigh(row, own, weights)
    loss = to_target = ZERO
    for at in range(len(row)):
        weight, defeat, size = weights[at] / total, sigmoid(row[at] - target), sigmoid(row[at] * row[at])
        loss += weight * (defeat + size)
        to_target -= weight * defeat * (ONE - defeat)
        slopes[at] = defeat * (TWO - defeat) + size + TWO * row[at] * size * (ONE - size)
    for at in range(len(row)):
        row[at] = weights[at] / total * (slopes[at] - loss)
    row[own] = to_target
    return float(loss)
