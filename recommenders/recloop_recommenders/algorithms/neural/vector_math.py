"""Functions for the CPU's kernels that vectorise. The C library's are called once for each number."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.compiled import inline_kernel

Single: TypeAlias = np.float32
Singles: TypeAlias = NDArray[np.float32]

ZERO, HALF, ONE, TWO = map(np.float32, [0, 0.5, 1, 2])
_BOUND, _LN2, _PER_LN2 = map(np.float32, [40, np.log(2), 1 / np.log(2)])
_T3, _T4, _T5, _T6 = map(np.float32, [1 / 6, 1 / 24, 1 / 120, 1 / 720])


@inline_kernel
def exp(x: Single) -> Single:
    """To 3e-6 between -40 and 40, and constant beyond, so that no product of two is subnormal and slow."""
    x = min(max(x, -_BOUND), _BOUND)
    doublings = np.rint(x * _PER_LN2)
    r = x - doublings * _LN2
    series = ONE + r * (ONE + r * (HALF + r * (_T3 + r * (_T4 + r * (_T5 + r * _T6)))))
    power = np.int32((np.int32(doublings) + 127) << 23).view(np.float32)  # written into a float's exponent
    return np.float32(series * power)


@inline_kernel
def sigmoid(x: Single) -> Single:
    return ONE / (ONE + exp(-x))


@inline_kernel
def tanh(x: Single) -> Single:
    return TWO * sigmoid(TWO * x) - ONE


@inline_kernel
def largest(values: Singles) -> Single:
    top: Single = values[0]
    for at in range(len(values)):
        top = max(top, values[at])
    return top
