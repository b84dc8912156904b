"""What the trainer and the scorer need to know of a network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from torch import Tensor

from recloop_recommenders.algorithms.neural.batches import Batch, piece_batches
from recloop_recommenders.algorithms.neural.dropout import Dropout
from recloop_recommenders.algorithms.neural.objectives import FullSoftmax, Objective, SampledSoftmax
from recloop_recommenders.algorithms.neural.optimiser import Optimiser
from recloop_schemas.data.arrays import Floats, Ragged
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
    def encode(self, layers: Layers, inputs: Tensor, drop: Dropout, state: Tensor | None = None) -> Tensor:
        """From (rows, length, width) rows of the input table, a vector for each prefix.

        A network that is trained in lanes goes on from `state`, its vectors of the step before.
        """

    @abstractmethod
    def batches(self, sessions: Ragged, size: int, random: np.random.Generator) -> Iterator[Batch]:
        """One epoch."""

    @abstractmethod
    def objective(self, log_plays: Tensor) -> Objective:
        """What training minimises, given the logarithm of each item's plays."""


class AttentionNetwork(Network[AttentionSettingsT]):
    """NARM and SASRec are trained alike: every prefix of a session in one pass, under a softmax."""

    square_decay = 0.999

    def __init__(self, settings: AttentionSettingsT) -> None:
        super().__init__(settings)
        # Adam would blow the faint push on a drawn negative up to a full step, which costs accuracy.
        self.item_optimiser = Optimiser(settings.embedding_rate, momentum=0)
        self.layer_optimiser = Optimiser(settings.learning_rate, 0.9, self.square_decay)
        self.context = settings.context

    def batches(self, sessions: Ragged, size: int, random: np.random.Generator) -> Iterator[Batch]:
        return piece_batches(sessions, size, self.settings.context, random)

    def objective(self, log_plays: Tensor) -> Objective:
        if self.settings.softmax == "full":
            return FullSoftmax(log_plays)
        return SampledSoftmax(self.settings.alpha * log_plays)


def glorot(random: np.random.Generator, rows: int, columns: int, matrices: int = 1) -> Floats:
    """Glorot uniform matrices of this shape, side by side."""
    limit = np.sqrt(6 / (rows + columns))
    return random.uniform(-limit, limit, (rows, columns * matrices))


def attention_weights(logits: Tensor) -> Tensor:
    """A softmax of (rows, length, length) logits over each position's own prefix."""
    return (logits + logits.new_full(logits.shape[1:], -np.inf).triu_(1)).softmax(2)
