"""The entries of the neural algorithms."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from recloop_schemas.settings.algorithms import AlgorithmSettings

Epochs: TypeAlias = Annotated[
    int, Field(ge=1, le=1000, description="Passes over the real log in the first training.")
]
BatchSize: TypeAlias = Annotated[
    int, Field(ge=1, le=65_536, description="Plays predicted in one step. A small log gets smaller batches.")
]
Negatives: TypeAlias = Annotated[
    int,
    Field(
        ge=1, le=65_536, description="Items drawn in a step to rank against. A small catalogue gets fewer."
    ),
]
Units: TypeAlias = Annotated[
    int, Field(ge=1, le=2048, description="Width of the item embeddings and of the hidden layers.")
]
ContextLength: TypeAlias = Annotated[
    int,
    Field(
        ge=1, le=500, description="Latest items of a query that are read. Training cuts sessions this long."
    ),
]
Rate: TypeAlias = Annotated[float, Field(gt=0, le=1e9)]
EmbeddingRate: TypeAlias = Annotated[Rate, Field(description="Adagrad's step size, for the item embeddings.")]
AdamRate: TypeAlias = Annotated[
    Rate,
    Field(
        description="Adam's step size, for all but the item embeddings. It falls to 0 late in each training."
    ),
]
Fraction: TypeAlias = Annotated[float, Field(ge=0, lt=1)]
InputDropout: TypeAlias = Annotated[Fraction, Field(description="Chance that an input unit is dropped.")]
HiddenDropout: TypeAlias = Annotated[Fraction, Field(description="Chance that a hidden unit is dropped.")]
Exponent: TypeAlias = Annotated[float, Field(ge=0, le=1)]

LOSS_DEFAULTS: dict[str, dict[str, Any]] = {
    "top1-max": {"learning_rate": 0.05, "hidden_dropout": 0.6, "momentum": 0.1},
    "cross-entropy": {
        "epochs": 8,
        "batch_size": 256,
        "negatives": 1024,
        "learning_rate": 0.1,
        "input_dropout": 0.3,
        "hidden_dropout": 0.3,
        "alpha": 0.6,
        "activation": "linear",
        "logq": 1.0,
    },
}
"""Where GRU4Rec's other losses depart from the fields' own defaults, which are BPR-max's."""


class NeuralSettings(AlgorithmSettings):
    """What the neural models have in common. Their `implementation` is a network, which one trainer runs."""

    package = "recloop_recommenders.algorithms.neural"

    epochs: Epochs = 6
    batch_size: BatchSize = 512
    negatives: Negatives = 1024
    alpha: Exponent = 0.75
    """A negative is drawn with probability proportional to its plays to this power."""
    units: Units = 100
    input_dropout: InputDropout = 0
    hidden_dropout: HiddenDropout = 0
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d{1,2})?)$")
    """`cpu`, `cuda` or `cuda:N`. `auto` takes a CUDA device if there is one that works."""
    threads: int | None = Field(None, ge=1, le=256)
    """CPU threads for training. Unset, all cores that the batch can keep busy. No result depends on it."""


class Gru4RecSettings(NeuralSettings):
    """GRU4Rec. Each loss brings its own defaults."""

    implementation = "gru4rec:Gru4Rec"

    name: Literal["gru4rec"] = "gru4rec"
    loss: Literal["bpr-max", "top1-max", "cross-entropy"] = "bpr-max"
    """How the next item is compared with the negatives, which include the batch's other next items."""
    epochs: Epochs = 10
    batch_size: BatchSize = 128
    negatives: Negatives = 2048
    learning_rate: Rate = 0.04
    """Adagrad's step size."""
    momentum: Fraction = 0
    """Adagrad's momentum."""
    activation: Literal["elu", "linear"] = "elu"
    """What scores pass through before the loss: ELU-0.5, or nothing."""
    regularisation: float = Field(1, ge=0)
    """BPR-max's penalty on the negatives' scores, λ."""
    logq: Exponent = 0
    """How much of the negatives' sampling bias cross-entropy corrects for."""
    shared_embedding: bool = True
    """Whether items enter by their output embedding. Otherwise they enter one-hot."""

    @model_validator(mode="before")
    @classmethod
    def _loss_defaults(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            return LOSS_DEFAULTS.get(str(values.get("loss")), {}) | dict(values)
        return values

    @model_validator(mode="after")
    def _logq_needs_cross_entropy(self) -> Self:
        if self.logq and self.loss != "cross-entropy":
            raise ValueError(f"logq corrects cross-entropy only, and the loss is {self.loss}")
        return self


class AttentionSettings(NeuralSettings):
    """What NARM and SASRec have in common."""

    learning_rate: AdamRate
    embedding_rate: EmbeddingRate
    context: ContextLength
    softmax: Literal["sampled", "full"] = "sampled"
    """Over the next item and the negatives, with logQ correction, or over the whole catalogue."""


class NarmSettings(AttentionSettings):
    """NARM."""

    implementation = "narm:Narm"

    name: Literal["narm"] = "narm"
    epochs: Epochs = 12
    negatives: Negatives = 1536
    input_dropout: InputDropout = 0.5
    hidden_dropout: HiddenDropout = 0.1
    learning_rate: AdamRate = 0.001
    embedding_rate: EmbeddingRate = 0.05
    context: ContextLength = 19


class SasRecSettings(AttentionSettings):
    """SASRec."""

    implementation = "sasrec:SasRec"

    name: Literal["sasrec"] = "sasrec"
    input_dropout: InputDropout = 0.4
    hidden_dropout: HiddenDropout = 0.3
    learning_rate: AdamRate = 0.003
    embedding_rate: EmbeddingRate = 0.025
    context: ContextLength = 50
    blocks: int = Field(1, ge=1, le=12)
    """Self-attention blocks."""
