"""What the trainer and the scorer need to know of a network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from torch import Tensor

from recloop_recommenders.algorithms.neural.batches import Batches, piece_batches
from recloop_recommenders.algorithms.neural.objective import Objective, Rivals
from recloop_recommenders.algorithms.neural.operations import Operations, V
from recloop_recommenders.algorithms.neural.optimiser import Optimiser
from recloop_schemas.data.arrays import Floats, Int64s, Ragged
from recloop_schemas.settings.neural import AttentionSettings, NeuralSettings

Layers: TypeAlias = Mapping[str, Tensor]
SettingsT = TypeVar("SettingsT", bound=NeuralSettings, covariant=True)
AttentionSettingsT = TypeVar("AttentionSettingsT", bound=AttentionSettings, covariant=True)


class Network(ABC, Generic[SettingsT]):
    """Formulas without weights. A score is a row of the table `items` dotted with a vector from `encode`."""

    item_optimiser: Optimiser
    layer_optimiser: Optimiser
    context: int | None = None
    """How many of a query's latest items are read."""
    input_table = "items"

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @abstractmethod
    def new_tables(self, items: int, random: np.random.Generator) -> dict[str, Floats]:
        """Starting weights with a row for each item."""

    @abstractmethod
    def new_layers(self, random: np.random.Generator) -> dict[str, Floats]:
        """All other starting weights."""

    @abstractmethod
    def encode(self, do: Operations[V], layers: Layers, inputs: V) -> V:
        """From each play's row of the input table, a vector for the prefix that ends with it."""

    @abstractmethod
    def batches(
        self, sessions: Ragged, size: int, steps: int, random: np.random.Generator
    ) -> Iterator[Batches]:
        """One epoch, `steps` batches at a time."""

    @abstractmethod
    def objective(self, plays: Int64s, negatives: int) -> Objective:
        """What training minimises, given each item's plays and how many negatives a step draws."""


class AttentionNetwork(Network[AttentionSettingsT]):
    """NARM and SASRec are trained alike: every prefix of a session in one pass, under a softmax."""

    square_decay = 0.999

    def __init__(self, settings: AttentionSettingsT) -> None:
        super().__init__(settings)
        # Adam would blow the faint push on a drawn negative up to a full step, which costs accuracy.
        self.item_optimiser = Optimiser(settings.embedding_rate, momentum=0)
        self.layer_optimiser = Optimiser(settings.learning_rate, 0.9, self.square_decay)
        self.context = settings.context

    def batches(
        self, sessions: Ragged, size: int, steps: int, random: np.random.Generator
    ) -> Iterator[Batches]:
        return piece_batches(sessions, size, steps, self.settings.context, random)

    def objective(self, plays: Int64s, negatives: int) -> Objective:
        if self.settings.softmax == "full":
            return Objective(Rivals.CATALOGUE, np.zeros((2, len(plays)), np.float32))
        weights = plays**self.settings.alpha
        log_draws = np.log(negatives * weights / weights.sum())
        return Objective(Rivals.SAMPLED, np.array([log_draws, log_draws], np.float32))


def glorot(random: np.random.Generator, rows: int, columns: int, matrices: int = 1) -> Floats:
    """Glorot uniform matrices of this shape, side by side."""
    limit = np.sqrt(6 / (rows + columns))
    return random.uniform(-limit, limit, (rows, columns * matrices))
