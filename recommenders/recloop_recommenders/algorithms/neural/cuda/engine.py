"""Makes training steps in tensors, on the device of the weights."""

import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.batches import Steps
from recloop_recommenders.algorithms.neural.cuda.graphs import launcher
from recloop_recommenders.algorithms.neural.cuda.objectives import OBJECTIVES, BatchItems
from recloop_recommenders.algorithms.neural.dropout import Masks, tensor_dropout
from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.objective import Objective
from recloop_recommenders.algorithms.neural.operations import TensorOperations
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_schemas.settings.neural import NeuralSettings


class TensorEngine:
    def __init__(
        self, network: Network[NeuralSettings], weights: Weights, objective: Objective, masks: Masks
    ) -> None:
        self._network, self._weights, device = network, weights, weights.items.device
        self._objective = OBJECTIVES[objective.rivals](objective, device)
        self._masks = {rate: torch.tensor(mask, device=device) for rate, mask in masks.items()}
        self._layers = {name: layer.detach().requires_grad_() for name, layer in weights.layers.items()}
        self._only_row = torch.zeros(1, dtype=torch.int32, device=device)
        # Each lane's last state. The row after them stays 0, and is the one that FRESH picks.
        self._carried = torch.zeros(network.settings.batch_size + 1, network.settings.units, device=device)
        self._loss = torch.zeros((), dtype=torch.float64, device=device)
        self._launch = launcher(self.step, device)

    def run(self, steps: Steps) -> float:
        """Make the steps, and return the sum of their plays' losses."""
        self._loss.zero_()
        for step in steps.each():
            self._launch(step)
        return self._loss.item()

    def step(
        self,
        inputs: Tensor,
        targets: Tensor,
        negatives: Tensor,
        carry: Tensor,
        windows: Tensor,
        rates: Tensor,
    ) -> None:
        """One update. It reads no value back from the device, so that a CUDA graph can record it."""
        network, tables = self._network, self._weights.tables
        rows = inputs.flatten()
        embedded = tables[network.input_table].weights.index_select(0, rows).requires_grad_()
        state = self._carried[carry] if network.context is None else None
        operations = TensorOperations(tensor_dropout(self._masks, windows), state)
        with torch.enable_grad():
            vectors = network.encode(operations, self._layers, embedded.view(*inputs.shape, -1)).flatten(0, 1)
        if operations.carried is not None:
            self._carried[: len(vectors)] = operations.carried
        items, scale = BatchItems(inputs, targets, negatives), 1 / network.settings.batch_size
        scored = self._objective(vectors.detach(), self._weights.items, items, scale)
        leaves = [embedded, *self._layers.values()]
        to_inputs, *to_layers = torch.autograd.grad(vectors, leaves, scored.vectors)

        self._loss += scored.loss
        rate, layer_rate = rates
        to_row = torch.cat([part.flatten() for part in to_layers])[None]
        tables["layers"].update(self._only_row, to_row, layer_rate)
        if network.input_table == "items":
            tables["items"].update(torch.cat([rows, scored.rows]), torch.cat([to_inputs, scored.items]), rate)
        else:
            tables["items"].update(scored.rows, scored.items, rate)
            tables[network.input_table].update(rows, to_inputs.contiguous(), rate)
