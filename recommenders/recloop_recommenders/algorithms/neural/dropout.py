"""Dropout whose masks are windows on one long row of coin tosses.

Tossing a coin for every unit would take a fifth of a step on the CPU. And as the windows are chosen on the
host, a step draws nothing itself: it needs no generator in a CUDA graph, and acts alike on every device.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

Dropout: TypeAlias = Callable[[Tensor, float], Tensor]
"""Takes (rows, length, units) values and the chance of dropping each."""
Masks: TypeAlias = Mapping[float, NDArray[np.float32]]
"""For each rate, a row of the factors 0 and 1 / (1 - rate)."""

WINDOWS = 1 << 16


def no_dropout(values: Tensor, rate: float) -> Tensor:
    return values


def new_masks(rates: Iterable[float], random: np.random.Generator) -> Masks:
    # Evenly spread, so that exactly the stated share is dropped. Twice over, so that windows wrap around.
    draws = np.tile(random.permutation(WINDOWS), 2) / WINDOWS
    return {rate: ((draws >= rate) / (1 - rate)).astype(np.float32) for rate in rates}


def shifts() -> Iterator[int]:
    """How far each use of dropout in a step moves the windows on, so that it gets tosses of its own."""
    return (use * 4099 % (WINDOWS // 2) for use in count())


def tensor_dropout(masks: Mapping[float, Tensor], windows: Tensor) -> Dropout:
    """One step's dropout. `windows` has a start for each play."""
    moved = shifts()

    def drop(values: Tensor, rate: float) -> Tensor:
        if not rate:
            return values
        rows = masks[rate][next(moved) :].unfold(0, values.shape[-1], 1)
        return values * rows.index_select(0, windows).view(values.shape)

    return drop
