"""Dropout whose masks are windows on one long row of coin tosses.

Tossing a coin for every unit would take a fifth of a step on the CPU. And as the windows are chosen on the
host, a step draws nothing itself: it needs no generator in a CUDA graph, and acts alike on every device.
"""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

Dropout: TypeAlias = Callable[[Tensor, float], Tensor]
"""Takes (rows, length, units) values and the chance of dropping each."""

WINDOWS = 1 << 16


def no_dropout(values: Tensor, rate: float) -> Tensor:
    return values


class DropoutMasks:
    def __init__(self, rates: Iterable[float], random: np.random.Generator, device: torch.device) -> None:
        # Evenly spread, so that exactly the stated share is dropped. Twice over, so that windows wrap around.
        draws = torch.tensor(np.tile(random.permutation(WINDOWS), 2) / WINDOWS, device=device)
        self._masks = {rate: (draws >= rate).float() / (1 - rate) for rate in rates}

    def dropout(self, starts: Tensor) -> Dropout:
        """One step's dropout. `starts` has a window for each play, and each use moves on to new tosses."""
        used = 0

        def drop(values: Tensor, rate: float) -> Tensor:
            nonlocal used
            if not rate:
                return values
            windows = self._masks[rate][used:].unfold(0, values.shape[-1], 1)
            used = (used + values.shape[-1]) % (WINDOWS // 2)
            return values * windows.index_select(0, starts).view(values.shape)

        return drop
