"""GRU4Rec (Hidasi and Karatzoglou, 2018), written from its formulas."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor
from torch.nn import functional

from recloop_recommenders.algorithms.neural.batches import Batch, lane_batches
from recloop_recommenders.algorithms.neural.dropout import Dropout
from recloop_recommenders.algorithms.neural.gru import gru_states
from recloop_recommenders.algorithms.neural.network import Layers, Network, glorot
from recloop_recommenders.algorithms.neural.objectives import InBatch, Objective
from recloop_recommenders.algorithms.neural.optimiser import Optimiser
from recloop_recommenders.algorithms.neural.precision import product
from recloop_schemas.data.arrays import Floats, Ragged
from recloop_schemas.settings.neural import Gru4RecSettings


class Gru4Rec(Network[Gru4RecSettings]):
    """An item's bias is the last column of its row, and meets a 1 at the end of each vector."""

    def __init__(self, settings: Gru4RecSettings) -> None:
        super().__init__(settings)
        self.item_optimiser = self.layer_optimiser = Optimiser(settings.learning_rate, settings.momentum)
        self.input_table = "items" if settings.shared_embedding else "inputs"

    def new_tables(self, items: int, random: np.random.Generator) -> dict[str, Floats]:
        units = self.settings.units
        tables = {"items": np.pad(glorot(random, items, units), ((0, 0), (0, 1)))}
        return (
            tables if self.settings.shared_embedding else tables | {"inputs": glorot(random, items, units, 3)}
        )

    def new_layers(self, random: np.random.Generator) -> dict[str, Floats]:
        units = self.settings.units
        layers = {
            "gates": glorot(random, units, units, 2),
            "candidate": glorot(random, units, units),
            "bias": np.zeros(3 * units),
        }
        return (
            layers | {"input": glorot(random, units, units, 3)} if self.settings.shared_embedding else layers
        )

    def encode(self, layers: Layers, inputs: Tensor, drop: Dropout, state: Tensor | None = None) -> Tensor:
        settings = self.settings
        if settings.shared_embedding:
            projected = product(drop(inputs[..., :-1], settings.input_dropout), layers["input"])
        else:
            projected = drop(inputs, settings.input_dropout)
        state = inputs.new_zeros(len(inputs), settings.units) if state is None else state[:, :-1]
        # Training takes one position at a time, so the next goes on from the state after dropout.
        states = drop(gru_states(layers, projected + layers["bias"], state), settings.hidden_dropout)
        return functional.pad(states, (0, 1), value=1)

    def batches(self, sessions: Ragged, size: int, random: np.random.Generator) -> Iterator[Batch]:
        return lane_batches(sessions, size)

    def objective(self, log_plays: Tensor) -> Objective:
        return InBatch(self.settings, log_plays)
