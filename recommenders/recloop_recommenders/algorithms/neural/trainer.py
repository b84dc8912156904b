"""The one training loop of all three networks."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.batches import negative_draws
from recloop_recommenders.algorithms.neural.devices import launcher
from recloop_recommenders.algorithms.neural.dropout import WINDOWS, DropoutMasks
from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.objectives import Items
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.settings.neural import NeuralSettings

FEWEST_STEPS = 200
"""Batches shrink until an epoch has this many, down to `SMALLEST_BATCH`."""
SMALLEST_BATCH = 32
ITEMS_PER_NEGATIVE = 16
"""Negatives are cut to this share of the catalogue, down to `FEWEST_NEGATIVES`."""
FEWEST_NEGATIVES = 64


def batch_size(settings: NeuralSettings, targets: int) -> int:
    return min(settings.batch_size, max(SMALLEST_BATCH, targets // FEWEST_STEPS))


class Trainer:
    """Trains `weights` on one night's sessions."""

    def __init__(
        self,
        network: Network[NeuralSettings],
        weights: Weights,
        sessions: Ragged,
        random: np.random.Generator,
    ) -> None:
        self._network, self._weights, self._sessions, self._random = network, weights, sessions, random
        settings, device, (items, width) = network.settings, weights.items.device, weights.items.shape
        self.targets = len(sessions.values) - len(sessions)
        """Plays predicted in an epoch: all but the first of each session."""
        self.batch_size = batch_size(settings, self.targets)
        self.loss = torch.zeros((), dtype=torch.float64, device=device)
        """Summed over the epoch so far. It stays on the device, which reading it would stall."""

        # An item that this night's log lacks must still be drawn, or it would keep its old scores for ever.
        plays = np.maximum(np.bincount(sessions.values, minlength=items), 1)
        negatives = min(settings.negatives, max(FEWEST_NEGATIVES, items // ITEMS_PER_NEGATIVE))
        self._negatives = negative_draws(plays**settings.alpha, negatives, random)
        self._objective = network.objective(torch.tensor(np.log(plays), dtype=torch.float32, device=device))
        self._masks = DropoutMasks([settings.input_dropout, settings.hidden_dropout], random, device)
        self._layers = {name: layer.detach().requires_grad_() for name, layer in weights.layers.items()}
        self._only_row = torch.zeros(1, dtype=torch.int32, device=device)
        # Each lane's last vector. The row after them stays 0, and is the one that FRESH picks.
        self._carried = torch.zeros(settings.batch_size + 1, width, device=device)

    def run(self, epochs: int) -> Iterator[tuple[int, int]]:
        """Train, yielding after each step the epoch, from 0, and how many of its targets are done."""
        launch = launcher(self.step, self.loss.device)
        optimisers = self._network.item_optimiser, self._network.layer_optimiser
        for epoch in range(epochs):
            self.loss.zero_()
            done = 0
            for batch in self._network.batches(self._sessions, self.batch_size, self._random):
                self._weights.steps += 1
                progress = (epoch + done / self.targets) / epochs
                rates = [optimiser.rate_at(self._weights.steps, progress) for optimiser in optimisers]
                windows = self._random.integers(WINDOWS, size=batch.inputs.size)
                launch([*batch, next(self._negatives), windows, np.array(rates, np.float32)])
                done += batch.inputs.size
                yield epoch, done

    def step(
        self,
        inputs: Tensor,
        targets: Tensor,
        carry: Tensor,
        negatives: Tensor,
        windows: Tensor,
        rates: Tensor,
    ) -> None:
        """One update. It reads no value back from the device, so that a CUDA graph can record it."""
        network, tables = self._network, self._weights.tables
        rows = inputs.flatten()
        embedded = tables[network.input_table].weights.index_select(0, rows).requires_grad_()
        state = self._carried[carry] if network.context is None else None
        with torch.enable_grad():
            by_row, drop = embedded.view(*inputs.shape, -1), self._masks.dropout(windows)
            vectors = network.encode(self._layers, by_row, drop, state).flatten(0, 1)
        if state is not None:
            self._carried[: len(vectors)] = vectors.detach()
        # By the nominal batch size, so that a play weighs the same however small the log or the batch.
        items, scale = Items(inputs, targets.flatten(), negatives), 1 / network.settings.batch_size
        scored = self._objective(vectors.detach(), self._weights.items, items, scale)
        leaves = [embedded, *self._layers.values()]
        to_inputs, *to_layers = torch.autograd.grad(vectors, leaves, scored.vectors)

        self.loss += scored.loss
        rate, layer_rate = rates
        to_row = torch.cat([part.flatten() for part in to_layers])[None]
        tables["layers"].update(self._only_row, to_row, layer_rate)
        if network.input_table == "items":
            tables["items"].update(torch.cat([rows, scored.rows]), torch.cat([to_inputs, scored.items]), rate)
        else:
            tables["items"].update(scored.rows, scored.items, rate)
            tables[network.input_table].update(rows, to_inputs.contiguous(), rate)
