"""Everything that a network has learnt."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.optimiser import WeightTable
from recloop_schemas.errors import DamagedLogError


class Weights:
    """The item tables, and the table `layers`, whose one row holds all other weights for a single update."""

    def __init__(
        self, network: Network[Any], items: int, random: np.random.Generator, device: torch.device
    ) -> None:
        layers = network.new_layers(random)
        row = np.concatenate([layer.ravel() for layer in layers.values()])[None]
        self.tables = {}
        for name, values in (network.new_tables(items, random) | {"layers": row}).items():
            optimiser = network.layer_optimiser if name == "layers" else network.item_optimiser
            self.tables[name] = WeightTable(len(values), values.shape[1], optimiser, device)
            self.tables[name].weights.copy_(torch.from_numpy(values))
        self._shapes = {name: layer.shape for name, layer in layers.items()}
        self.layers = self.split(self.tables["layers"].weights[0])
        self.items = self.tables["items"].weights
        self.steps = 0

    def split(self, row: torch.Tensor) -> dict[str, torch.Tensor]:
        """Each layer's part of a row as long as that of the table `layers`."""
        parts = row.split_with_sizes([math.prod(shape) for shape in self._shapes.values()])
        return {
            name: part.view(shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def largest(self) -> float:
        """The greatest magnitude of a weight, or NaN if any is."""
        extremes = [extreme for table in self.tables.values() for extreme in table.weights.aminmax()]
        return torch.stack(extremes).abs().max().item()

    def save(self) -> dict[str, NDArray[Any]]:
        arrays = {name: table.state.cpu().numpy().copy() for name, table in self.tables.items()}
        return arrays | {"steps": np.array([self.steps], np.int64)}

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        shapes = {name: tuple(table.state.shape) for name, table in self.tables.items()} | {"steps": (1,)}
        if {name: array.shape for name, array in arrays.items()} != shapes:
            raise DamagedLogError("the saved weights belong to another model or catalogue")
        for name, table in self.tables.items():
            table.state.copy_(torch.tensor(arrays[name]))
        self.steps = int(arrays["steps"][0])
