"""GRU4Rec (Hidasi and Karatzoglou, 2018), written from its formulas."""

from collections.abc import Iterator

import numpy as np

from recloop_recommenders.algorithms.neural.batches import Batches, lane_batches
from recloop_recommenders.algorithms.neural.network import Layers, Network, glorot
from recloop_recommenders.algorithms.neural.objective import Loss, Objective, Rivals
from recloop_recommenders.algorithms.neural.operations import Operations, V
from recloop_recommenders.algorithms.neural.optimiser import Optimiser
from recloop_schemas.data.arrays import Floats, Int64s, Ragged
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

    def encode(self, do: Operations[V], layers: Layers, inputs: V) -> V:
        projected = do.dropout(inputs, self.settings.input_dropout)
        if self.settings.shared_embedding:
            projected = do.linear(projected, layers["input"])
        states = do.gru(do.add_bias(projected, layers["bias"]), layers["gates"], layers["candidate"])
        states = do.dropout(states, self.settings.hidden_dropout)
        do.carry(states)
        return do.append_one(states)

    def batches(
        self, sessions: Ragged, size: int, steps: int, random: np.random.Generator
    ) -> Iterator[Batches]:
        return lane_batches(sessions, size, steps)

    def objective(self, plays: Int64s, negatives: int) -> Objective:
        settings = self.settings
        corrections = np.outer([settings.logq, settings.logq * settings.alpha], np.log(plays)).astype(
            np.float32
        )
        loss = Loss[settings.loss.upper().replace("-", "_")]
        return Objective(
            Rivals.IN_BATCH, corrections, loss, settings.activation == "elu", float(settings.regularisation)
        )
