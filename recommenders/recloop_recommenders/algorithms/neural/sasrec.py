"""SASRec (Kang and McAuley, 2018): blocks of causal self-attention.

Positions count from a session's start, so a prefix has the same vector in training as when it is a query.
"""

import numpy as np
from torch import Tensor
from torch.nn import functional

from recloop_recommenders.algorithms.neural.dropout import Dropout
from recloop_recommenders.algorithms.neural.network import AttentionNetwork, Layers, attention_weights, glorot
from recloop_recommenders.algorithms.neural.precision import product
from recloop_schemas.data.arrays import Floats
from recloop_schemas.settings.neural import SasRecSettings

LINEAR = ("query", "key", "value", "first", "second")
NORMS = ("attention_norm", "feed_norm")


class SasRec(AttentionNetwork[SasRecSettings]):
    square_decay = 0.98

    def new_tables(self, items: int, random: np.random.Generator) -> dict[str, Floats]:
        return {"items": glorot(random, items, self.settings.units)}

    def new_layers(self, random: np.random.Generator) -> dict[str, Floats]:
        units, blocks = self.settings.units, range(self.settings.blocks)
        layers = {f"{name}{block}": glorot(random, units, units) for block in blocks for name in LINEAR}
        layers |= {f"{name}{block}": np.ones(units) for block in blocks for name in NORMS}
        layers["last_norm"] = np.ones(units)
        layers |= {f"{name}_bias": np.zeros(units) for name in layers}
        return layers | {"positions": glorot(random, self.settings.context, units)}

    def encode(self, layers: Layers, inputs: Tensor, drop: Dropout, state: Tensor | None = None) -> Tensor:
        units, rate = self.settings.units, self.settings.hidden_dropout

        def linear(name: str, values: Tensor) -> Tensor:
            return product(values, layers[name].T) + layers[f"{name}_bias"]

        def norm(name: str, values: Tensor) -> Tensor:
            return functional.layer_norm(values, [units], layers[name], layers[f"{name}_bias"], eps=1e-8)

        x = layers["positions"][: inputs.shape[1]].add(inputs, alpha=units**0.5)
        x = drop(x, self.settings.input_dropout)
        for block in range(self.settings.blocks):
            normed = norm(f"attention_norm{block}", x)
            logits = linear(f"query{block}", normed) @ linear(f"key{block}", x).mT / units**0.5
            y = normed + drop(attention_weights(logits), rate) @ linear(f"value{block}", x)
            y = norm(f"feed_norm{block}", y)
            x = y + drop(linear(f"second{block}", drop(linear(f"first{block}", y).relu(), rate)), rate)
        return norm("last_norm", x)
