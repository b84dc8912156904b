"""Settings of the neural models."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from recloop_schemas.options import Options

Epochs: TypeAlias = Annotated[int, Field(ge=1, le=1000)]
Units: TypeAlias = Annotated[int, Field(ge=1, le=2048)]
BatchSize: TypeAlias = Annotated[int, Field(ge=1, le=65_536)]
Negatives: TypeAlias = Annotated[int, Field(ge=1, le=65_536)]
Context: TypeAlias = Annotated[int, Field(ge=1, le=500)]
Rate: TypeAlias = Annotated[float, Field(gt=0, le=1e9)]
Fraction: TypeAlias = Annotated[float, Field(ge=0, lt=1)]
Exponent: TypeAlias = Annotated[float, Field(ge=0, le=1)]

LOSS_DEFAULTS: dict[str, dict[str, Any]] = {
    "top1-max": {"learning_rate": 0.05, "hidden_dropout": 0.6, "momentum": 0.1},
    "cross-entropy": {
        "learning_rate": 0.1,
        "input_dropout": 0.3,
        "hidden_dropout": 0.2,
        "alpha": 0.5,
        "activation": "linear",
        "logq": 1.0,
    },
}
"""Where GRU4Rec's other losses depart from the fields' own defaults, which are BPR-max's."""


class NeuralSettings(Options):
    """What the neural models have in common."""

    name: str
    epochs: Epochs = 10
    """Passes over the real log in the first training. A night makes `retraining.epochs` passes."""
    units: Units = 100
    """Width of the item embeddings and of the hidden layers."""
    batch_size: BatchSize = 512
    """Most plays predicted in one step. A small log is cut into smaller batches, to get enough steps."""
    negatives: Negatives = 512
    """Most items drawn in each step for all its plays to be ranked against. A small catalogue gets fewer."""
    alpha: Exponent = 0.5
    """A negative is drawn with probability proportional to its plays to this power."""
    learning_rate: Rate = 0.003
    """The optimiser's step size."""
    input_dropout: Fraction = 0.25
    """Chance that a unit of an input embedding is dropped."""
    hidden_dropout: Fraction = 0.5
    """Chance that a hidden unit is dropped."""
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d{1,2})?)$")
    """`cpu`, `cuda` or `cuda:N`. `auto` takes a CUDA device if there is one."""
    threads: int = Field(1, ge=1, le=256)
    """CPU threads for training. The order of additions depends on it, and so does the digest."""


class Gru4RecSettings(NeuralSettings):
    """GRU4Rec. Each loss brings its own defaults."""

    name: Literal["gru4rec"] = "gru4rec"
    loss: Literal["bpr-max", "top1-max", "cross-entropy"] = "bpr-max"
    """How the next item is compared with the negatives, which include the batch's other next items."""
    alpha: Exponent = 0.75
    learning_rate: Rate = 0.04
    input_dropout: Fraction = 0
    hidden_dropout: Fraction = 0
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

    learning_rate: Rate = 0.003
    """Adam's step size, for all but the item embeddings. It falls to 0 in a training's second half."""
    embedding_rate: Rate = 0.03
    """Adagrad's step size, for the item embeddings."""
    context: Context = 50
    """Latest items of a query that the model reads. Training cuts longer sessions into pieces this long."""
    softmax: Literal["sampled", "full"] = "sampled"
    """Over the next item and the negatives, with logQ correction, or over the whole catalogue."""


class NarmSettings(AttentionSettings):
    """NARM."""

    name: Literal["narm"] = "narm"
    context: Context = 19


class SasRecSettings(AttentionSettings):
    """SASRec."""

    name: Literal["sasrec"] = "sasrec"
    hidden_dropout: Fraction = 0.2
    blocks: int = Field(2, ge=1, le=12)
    """Self-attention blocks."""
