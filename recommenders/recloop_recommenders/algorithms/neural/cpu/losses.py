"""The formulas of `cuda.losses`, on one row of scores while it is in the fastest cache.

Each replaces the scores by `scale` times the loss's gradient, and returns the loss. Scores that play no part,
the row's padding among them, are EXCLUDED.
"""

import numpy as np

from recloop_recommenders.algorithms.neural.cpu.matrices import Matrix, get, load, put, store, vectors
from recloop_recommenders.algorithms.neural.cpu.simd import (
    Vector,
    exp,
    fma,
    if_positive,
    largest,
    maximum,
    minimum,
    sigmoid,
    splat,
    total,
)
from recloop_recommenders.algorithms.neural.objective import ELU, EXCLUDED, GUARD
from recloop_recommenders.compiled import inner_kernel


@inner_kernel
def elu(score: Vector) -> Vector:
    return if_positive(score, score, fma(exp(minimum(score, 0)), ELU, -ELU))


@inner_kernel
def _slope(activated: Vector, after_elu: bool) -> Vector:
    """The activation's, told from its result."""
    return if_positive(activated, 1, maximum(activated + ELU, 0)) if after_elu else splat(1)


@inner_kernel
def _weigh(row: Matrix, work: Matrix) -> tuple[float, float]:
    """Put the softmax's numerators into `work`. Returns the top score and 1 over their sum."""
    tops, sums = load(row, 0, 0), splat(0)
    for at in vectors(row):
        tops = maximum(load(row, 0, at), tops)
    top = largest(tops)
    for at in vectors(row):
        weights = exp(load(row, 0, at) - top)
        store(work, 0, at, weights)
        sums += weights
    return top, 1 / total(sums)


@inner_kernel
def _take_target(row: Matrix, own: int) -> float:
    target: float = get(row, 0, own)
    put(row, 0, own, EXCLUDED)
    return target


@inner_kernel
def cross_entropy(row: Matrix, own: int, after_elu: bool, scale: float, work: Matrix) -> float:
    _, share = _weigh(row, work)
    right = get(work, 0, own) * share
    to_target = (right - 1) * scale * _slope(splat(get(row, 0, own)), after_elu)
    for at in vectors(row):
        store(row, 0, at, load(work, 0, at) * (share * scale) * _slope(load(row, 0, at), after_elu))
    put(row, 0, own, largest(to_target))
    return float(-np.log(right))


@inner_kernel
def bpr_max(
    row: Matrix, own: int, after_elu: bool, scale: float, work: Matrix, regularisation: float
) -> float:
    target = _take_target(row, own)
    top, share = _weigh(row, work)
    odds = exp(top - target)
    wins = squares = sizes = splat(0)
    for at in vectors(row):
        weight, score = load(work, 0, at), load(row, 0, at)
        chance = 1 / fma(weight, odds, 1)  # the sigmoid of target - score, with no exp of its own
        store(work, 1, at, chance * chance)
        wins, squares = fma(weight, chance, wins), fma(weight, chance * chance, squares)
        sizes = fma(weight, score * score, sizes)
    win, win_squared, penalty = total(wins) * share, total(squares) * share, total(sizes) * share
    per_win = 1 / (win + GUARD)
    common = win * per_win - regularisation * penalty
    for at in vectors(row):
        score = load(row, 0, at)
        slope = fma(regularisation * score, score + 2, fma(load(work, 1, at), -per_win, common))
        store(row, 0, at, load(work, 0, at) * (share * scale) * slope * _slope(score, after_elu))
    put(row, 0, own, largest((win_squared - win) * per_win * scale * _slope(splat(target), after_elu)))
    return float(np.log(per_win) + regularisation * penalty)


@inner_kernel
def top1_max(row: Matrix, own: int, after_elu: bool, scale: float, work: Matrix) -> float:
    target = _take_target(row, own)
    _, share = _weigh(row, work)
    terms = to_target = splat(0)
    for at in vectors(row):
        weight, score = load(work, 0, at), load(row, 0, at)
        defeat, size = sigmoid(score - target), sigmoid(score * score)
        terms, to_target = fma(weight, defeat + size, terms), fma(weight, defeat * (defeat - 1), to_target)
        store(work, 1, at, defeat * (2 - defeat) + size + 2 * score * size * (1 - size))
    loss: float = total(terms) * share
    for at in vectors(row):
        slope = (load(work, 1, at) - loss) * _slope(load(row, 0, at), after_elu)
        store(row, 0, at, load(work, 0, at) * (share * scale) * slope)
    put(row, 0, own, largest(total(to_target) * share * scale * _slope(splat(target), after_elu)))
    return loss
