"""Everything that decides a run's outcome, apart from the data and the number of rounds."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from recloop_schemas.settings.algorithms import AlgorithmSettings, SknnSettings
from recloop_schemas.settings.choice_models import ChoiceSettings, UniformSettings
from recloop_schemas.settings.components import BY_NAME, Probability
from recloop_schemas.settings.nesting import merge
from recloop_schemas.settings.options import Options
from recloop_schemas.settings.rerankers import NoRerankSettings, RerankSettings

DEFAULT_ROUNDS = 30
MAX_ROUNDS = 9999
MAX_PLAYLIST_LENGTH = 500

RELEASED: dict[str, dict[str, Any]] = {
    "seeds": {"first": "catalogue", "later": "last-played"},
    "listening": {"sessions": "growing"},
    "choice": {"name": "top"},
    "probe": {"seeds": "last-played"},
    "retraining": {"mode": "restart"},
    "accuracy": {"queries": "prefixes", "sessions": 99, "recall": "plays"},
}
"""Where the authors' program departs from their text, which the fields' own defaults follow."""


class SeedSettings(Options):
    """What a listener asks a playlist for."""

    first: Literal["session", "catalogue", "most-played"] = "session"
    """A play of the listener's real session, an item of the catalogue, or the session's most played item."""
    later: Literal["redraw", "last-played"] = "redraw"
    """After round 1: drawn again in the same way, or carried over from the listener's last plays."""
    length: int = Field(1, ge=1, le=100)
    """Items in a seed."""


class PlaylistSettings(Options):
    """What the recommender answers with."""

    length: int = Field(30, ge=1, le=MAX_PLAYLIST_LENGTH)
    """Items in a full playlist."""
    exclude_seed: bool = False
    """Keep the query's own items out of its playlist."""
    padding: Literal["none", "random", "popular"] = "none"
    """What fills the slots left empty after reranking."""


class ListeningSettings(Options):
    """What listeners do in a round."""

    listens: int = Field(10, ge=1, le=200)
    """Listening slots in a round."""
    share: float = Field(1, gt=0, le=1)
    """Share of the listeners that take part in a round, drawn anew each time. The probe covers all."""
    sessions: Literal["new", "growing"] = "new"
    """A new simulated session each round, or one per listener that grows."""
    adoption: Probability = 1
    """Chance that a slot is filled from the playlist. The other slots are organic."""
    organic_own: Probability = 0.5
    """Chance that an organic play comes from the listener's real session, and not from real popularity."""
    feedback: bool = True
    """If false, the listener's own music replaces each listen from the playlist: a control with no loop."""


class ProbeSettings(Options):
    """What is measured at each iteration."""

    seeds: Literal["first", "last-played"] = "first"
    """The seeds of round 1, or each listener's last plays, which makes the probe drift."""


class RetrainingSettings(Options):
    """What happens at night."""

    every: int = Field(3, ge=1, le=MAX_ROUNDS)
    """Rounds in a day."""
    mode: Literal["continue", "restart", "never"] = "continue"
    """Neural models go on from their last weights, or start from new ones. `never` freezes any model."""
    epochs: int = Field(1, ge=1, le=1000)
    """Passes over the log each night, for neural models."""
    window: int | None = Field(None, ge=1)
    """Train on the simulated plays of only this many latest rounds."""
    real: bool = True
    """Whether the real sessions stay in the nightly training data."""


class AccuracySettings(Options):
    """The test on held-out sessions."""

    queries: Literal["first-item", "prefixes"] = "first-item"
    """Each held-out session's first item, or each of its prefixes."""
    sessions: int | None = Field(None, ge=1)
    """Use only this many of the held-out sessions, earliest first."""
    recall: Literal["distinct", "plays"] = "distinct"
    """Recall divides by the distinct later items, or by the later plays, repeats included."""
    length: int = Field(10, ge=1, le=MAX_PLAYLIST_LENGTH)
    """Ranks that count."""


class Settings(Options):
    """The resolved settings of one run."""

    protocol: Literal["paper", "released"] = "paper"
    """A set of defaults: the paper's text, or its authors' released program."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Decides every random draw."""
    algorithm: Annotated[AlgorithmSettings, BY_NAME] = Field(default_factory=SknnSettings)
    rerank: Annotated[RerankSettings, BY_NAME] = Field(default_factory=NoRerankSettings)
    choice: Annotated[ChoiceSettings, BY_NAME] = Field(default_factory=UniformSettings)
    seeds: SeedSettings = Field(default_factory=SeedSettings)
    playlist: PlaylistSettings = Field(default_factory=PlaylistSettings)
    listening: ListeningSettings = Field(default_factory=ListeningSettings)
    probe: ProbeSettings = Field(default_factory=ProbeSettings)
    retraining: RetrainingSettings = Field(default_factory=RetrainingSettings)
    accuracy: AccuracySettings = Field(default_factory=AccuracySettings)
    block_size: int = Field(8192, ge=1, le=8192)
    """Most listeners in one event. It changes no result."""

    @property
    def components(self) -> tuple[AlgorithmSettings, RerankSettings, ChoiceSettings]:
        return self.algorithm, self.rerank, self.choice

    @model_validator(mode="before")
    @classmethod
    def _protocol_defaults(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and values.get("protocol") == "released":
            return merge(RELEASED, values)
        return values
