"""NARM (Li et al., 2017): a GRU, and attention over its states."""

import numpy as np
import torch

from recloop_recommenders.algorithms.neural.network import AttentionNetwork, Layers
from recloop_recommenders.algorithms.neural.operations import Operations, V
from recloop_schemas.data.arrays import Floats
from recloop_schemas.settings.neural import NarmSettings


class Narm(AttentionNetwork[NarmSettings]):
    def new_tables(self, items: int, random: np.random.Generator) -> dict[str, Floats]:
        # The original's variance, 2 / items, leaves a large catalogue's items too alike to learn quickly.
        return {"items": random.normal(0, 0.03, (items, self.settings.units))}

    def new_layers(self, random: np.random.Generator) -> dict[str, Floats]:
        units = self.settings.units

        def normal(rows: int, columns: int) -> Floats:
            return random.normal(0, np.sqrt(2 / units), (rows, columns))

        def orthogonal() -> Floats:
            # By torch, whose threads are under our control. numpy's are not, and they move the last digits.
            matrix: Floats = torch.linalg.qr(torch.tensor(normal(units, units))).Q.numpy()
            return matrix

        # The candidate and the output start by passing an item's embedding through, so that a session's own
        # items, and those like them, score high before anything has been learnt.
        through = 2 * np.eye(units)
        return {
            "input": np.hstack([normal(units, 2 * units), through]),
            "gates": np.hstack([orthogonal(), orthogonal()]),
            "candidate": orthogonal(),
            "bias": np.zeros(3 * units),
            "earlier": normal(units, units),
            "latest": normal(units, units),
            "attention": random.normal(0, np.sqrt(2), units),
            "output": np.vstack([through, through]),
        }

    def encode(self, do: Operations[V], layers: Layers, inputs: V) -> V:
        projected = do.linear(do.dropout(inputs, self.settings.input_dropout), layers["input"])
        states = do.gru(do.add_bias(projected, layers["bias"]), layers["gates"], layers["candidate"])
        latest, earlier = do.linear(states, layers["latest"]), do.linear(states, layers["earlier"])
        attended = do.attend(do.softmax(do.additive_logits(latest, earlier, layers["attention"])), states)
        halves = zip((attended, states), layers["output"].chunk(2), strict=True)
        return do.add(
            *(do.linear(do.dropout(half, self.settings.hidden_dropout), weights) for half, weights in halves)
        )
