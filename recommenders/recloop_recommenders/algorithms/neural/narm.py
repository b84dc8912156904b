"""NARM (Li et al., 2017): a GRU, and attention over its states."""

import numpy as np
import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.additive_attention import additive_logits
from recloop_recommenders.algorithms.neural.dropout import Dropout
from recloop_recommenders.algorithms.neural.gru import gru_states
from recloop_recommenders.algorithms.neural.network import AttentionNetwork, Layers, attention_weights
from recloop_recommenders.algorithms.neural.precision import product
from recloop_schemas.data.arrays import Floats
from recloop_schemas.settings.neural import NarmSettings


class Narm(AttentionNetwork[NarmSettings]):
    def new_tables(self, items: int, random: np.random.Generator) -> dict[str, Floats]:
        # The original's variance, 2 / items, leaves a large catalogue's items too alike to learn quickly.
        return {"items": random.normal(0, 0.1, (items, self.settings.units))}

    def new_layers(self, random: np.random.Generator) -> dict[str, Floats]:
        units = self.settings.units

        def normal(rows: int, columns: int) -> Floats:
            return random.normal(0, np.sqrt(2 / units), (rows, columns))

        def orthogonal() -> Floats:
            # By torch, whose threads are under our control. numpy's are not, and they move the last digits.
            matrix: Floats = torch.linalg.qr(torch.tensor(normal(units, units))).Q.numpy()
            return matrix

        return {
            "input": normal(units, 3 * units),
            "gates": np.hstack([orthogonal(), orthogonal()]),
            "candidate": orthogonal(),
            "bias": np.zeros(3 * units),
            "earlier": normal(units, units),
            "latest": normal(units, units),
            "attention": random.normal(0, np.sqrt(2), units),
            "output": normal(2 * units, units),
        }

    def encode(self, layers: Layers, inputs: Tensor, drop: Dropout, state: Tensor | None = None) -> Tensor:
        projected = product(drop(inputs, self.settings.input_dropout), layers["input"]) + layers["bias"]
        states = gru_states(layers, projected, inputs.new_zeros(len(inputs), self.settings.units))
        latest, earlier = product(states, layers["latest"]), product(states, layers["earlier"])
        attended = attention_weights(additive_logits(latest, earlier, layers["attention"])) @ states
        return product(drop(torch.cat([attended, states], 2), self.settings.hidden_dropout), layers["output"])
