"""The one training loop of all three networks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recloop_recommenders.algorithms.neural.batches import Batches, Steps, every_item, negative_draws
from recloop_recommenders.algorithms.neural.cpu.engine import CpuEngine
from recloop_recommenders.algorithms.neural.cuda.engine import TensorEngine
from recloop_recommenders.algorithms.neural.dropout import WINDOWS, new_masks
from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.objective import EXCLUDED, Rivals
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_schemas.data.arrays import Flags, Floats, Ragged
from recloop_schemas.settings.neural import NeuralSettings

FEWEST_STEPS = 200
"""Batches shrink until an epoch has this many, down to `SMALLEST_BATCH`."""
SMALLEST_BATCH = 32
ITEMS_PER_NEGATIVE = 16
"""Negatives are cut to this share of the catalogue, down to `FEWEST_NEGATIVES`."""
FEWEST_NEGATIVES = 64
SCORES_AT_ONCE, MOST_STEPS_AT_ONCE = 1 << 26, 256
"""An engine is given about a fifth of a second's steps at a time."""


class Progress(NamedTuple):
    epoch: int  # from 0
    done: int  # of the epoch's targets
    loss: float  # their mean


def batch_size(settings: NeuralSettings, targets: int) -> int:
    return min(settings.batch_size, max(SMALLEST_BATCH, targets // FEWEST_STEPS))


class Trainer:
    """Trains `weights` on one night's sessions, in batches of `size` plays unless it is to choose.

    Items that are not `released` are never ranked against.
    """

    def __init__(
        self,
        network: Network[NeuralSettings],
        weights: Weights,
        sessions: Ragged,
        random: np.random.Generator,
        size: int | None = None,
        released: Flags | None = None,
    ) -> None:
        self._network, self._weights, self._sessions, self._random = network, weights, sessions, random
        settings, items = network.settings, len(weights.items)
        self.targets = len(sessions.values) - len(sessions)
        """Plays predicted in an epoch: all but the first of each session."""
        self._size = size or batch_size(settings, self.targets)

        # An item that this night's log lacks must still be drawn, or it would keep its old scores for ever.
        plays = np.maximum(np.bincount(sessions.values, minlength=items), 1)
        negatives = min(settings.negatives, max(FEWEST_NEGATIVES, items // ITEMS_PER_NEGATIVE))
        objective, out = network.objective(plays, negatives), True if released is None else released
        objective.corrections[1] += np.where(out, 0, -EXCLUDED)
        if objective.rivals == Rivals.CATALOGUE:
            negatives, self._negatives = items, every_item(items)
        else:
            self._negatives = negative_draws(plays**settings.alpha * out, negatives, random)
        self._at_once = int(
            np.clip(SCORES_AT_ONCE // (max(self._size, SMALLEST_BATCH) * negatives), 1, MOST_STEPS_AT_ONCE)
        )
        masks = new_masks([settings.input_dropout, settings.hidden_dropout], random)
        self.engine: CpuEngine | TensorEngine = (
            CpuEngine(network, weights, objective, masks, self._size, negatives)
            if uses_kernels(weights)
            else TensorEngine(network, weights, objective, masks)
        )

    def run(self, epochs: int) -> Iterator[Progress]:
        """Train, and say every few steps how far it has come."""
        for epoch in range(epochs):
            done, loss = 0, 0.0
            for batches in self._network.batches(self._sessions, self._size, self._at_once, self._random):
                progress = (epoch + (done + batches.offsets[:-1]) / self.targets) / epochs
                loss += self.engine.run(self._steps(batches, progress))
                done += int(batches.offsets[-1])
                yield Progress(epoch, done, loss / done)

    def _steps(self, batches: Batches, progress: Floats) -> Steps:
        numbers = self._weights.steps + 1 + np.arange(len(progress))
        self._weights.steps += len(progress)
        optimisers = self._network.item_optimiser, self._network.layer_optimiser
        return Steps(
            batches,
            self._negatives(len(progress)),
            self._random.integers(WINDOWS, size=len(batches.inputs)),
            np.column_stack([optimiser.rates_at(numbers, progress) for optimiser in optimisers]),
        )


def uses_kernels(weights: Weights) -> bool:
    return weights.items.is_cpu
