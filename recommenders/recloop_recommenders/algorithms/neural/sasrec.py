"""SASRec (Kang and McAuley, 2018): blocks of causal self-attention.

Positions count from a session's start, so a prefix has the same vector in training as when it is a query.
"""

import numpy as np

from recloop_recommenders.algorithms.neural.network import AttentionNetwork, Layers, glorot
from recloop_recommenders.algorithms.neural.operations import Operations, V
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

    def encode(self, do: Operations[V], layers: Layers, inputs: V) -> V:
        root = self.settings.units**0.5

        def linear(name: str, values: V) -> V:
            return do.add_bias(do.linear(values, layers[name].T), layers[f"{name}_bias"])

        def norm(name: str, values: V) -> V:
            return do.add_bias(do.layer_norm(values, layers[name]), layers[f"{name}_bias"])

        def drop(values: V) -> V:
            return do.dropout(values, self.settings.hidden_dropout)

        x = do.dropout(do.add_positions(inputs, root, layers["positions"]), self.settings.input_dropout)
        for block in range(self.settings.blocks):
            normed = norm(f"attention_norm{block}", x)
            logits = do.dot_logits(linear(f"query{block}", normed), linear(f"key{block}", x), 1 / root)
            y = do.add(normed, do.attend(drop(do.softmax(logits)), linear(f"value{block}", x)))
            y = norm(f"feed_norm{block}", y)
            x = do.add(y, drop(linear(f"second{block}", drop(do.relu(linear(f"first{block}", y))))))
        return norm("last_norm", x)
