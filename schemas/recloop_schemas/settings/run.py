"""Everything that decides a run's outcome, apart from the data and the number of rounds."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from recloop_schemas.settings.algorithms import AlgorithmSettings, SknnSettings
from recloop_schemas.settings.choice_models import ChoiceSettings, UniformSettings
from recloop_schemas.settings.components import BY_NAME, Probability
from recloop_schemas.settings.nesting import merge
from recloop_schemas.settings.options import Options
from recloop_schemas.settings.rerankers import NoRerankSettings, RerankSettings
from recloop_schemas.settings.taste import NoTasteSettings, TasteSettings

DEFAULT_ROUNDS = 30
MAX_ROUNDS = 9999
MAX_PLAYLIST_LENGTH = 500
FIRST_RELEASE = 2
"""The earliest round of a release. The seeds of round 1 are the probe's, which is first asked before it."""

RELEASED: dict[str, dict[str, Any]] = {
    "seeds": {"first": "catalogue", "later": "last-played"},
    "listening": {"sessions": "growing"},
    "choice": {"name": "top"},
    "probe": {"seeds": "last-played"},
    "retraining": {"mode": "restart"},
    "accuracy": {"queries": "prefixes", "sessions": 99, "recall": "plays"},
}
"""Where the authors' program departs from their text, which the fields' own defaults follow."""
FITTED: dict[str, dict[str, Any]] = {
    "seeds": {"first": "taste"},
    "listening": {"history": "user"},
    "choice": {"name": "taste"},
    "taste": {"name": "chain"},
}
PROTOCOLS = {"released": RELEASED, "fitted": FITTED}


class SeedSettings(Options):
    """What a listener asks a playlist for."""

    first: Literal["session", "catalogue", "most-played", "taste"] = "session"
    """A play of the listener's real session, any item, the session's most played, or a draw by taste."""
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
    history: Literal["listener", "user"] = "listener"
    """Whose plays make a history, for taste, rerankers and personal models. A user has several listeners."""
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


class ReleaseSettings(Options):
    """Items that are held back at the start, and released during the run in their real order."""

    share: float = Field(0, ge=0, lt=1)
    """Hold back this share of the items, the latest."""
    since: Annotated[str | None, BeforeValidator(lambda date: date and str(date))] = None
    """Or hold back those that came out on this date or later, such as 2022 or 2022-03-31."""
    attribute: str | None = None
    """The item attribute that has release dates. Otherwise an item's first real play is its date."""
    until: int | None = Field(None, ge=FIRST_RELEASE, le=MAX_ROUNDS)
    """The round of the last release. By default the last of the rounds that the run starts with."""

    @property
    def wanted(self) -> bool:
        return bool(self.share or self.since)

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.share and self.since:
            raise ValueError("give releases.share or releases.since, not both")
        if (self.attribute or self.until) and not self.wanted:
            raise ValueError("say which items to hold back, with releases.share or releases.since")
        return self


class Settings(Options):
    """The resolved settings of one run."""

    protocol: Literal["paper", "released", "fitted"] = "paper"
    """A set of defaults: the paper's text, its authors' released program, or listeners fitted to the log."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Decides every random draw."""
    algorithm: Annotated[AlgorithmSettings, BY_NAME] = Field(default_factory=SknnSettings)
    rerank: Annotated[RerankSettings, BY_NAME] = Field(default_factory=NoRerankSettings)
    choice: Annotated[ChoiceSettings, BY_NAME] = Field(default_factory=UniformSettings)
    taste: Annotated[TasteSettings, BY_NAME] = Field(default_factory=NoTasteSettings)
    seeds: SeedSettings = Field(default_factory=SeedSettings)
    playlist: PlaylistSettings = Field(default_factory=PlaylistSettings)
    listening: ListeningSettings = Field(default_factory=ListeningSettings)
    probe: ProbeSettings = Field(default_factory=ProbeSettings)
    retraining: RetrainingSettings = Field(default_factory=RetrainingSettings)
    accuracy: AccuracySettings = Field(default_factory=AccuracySettings)
    releases: ReleaseSettings = Field(default_factory=ReleaseSettings)
    block_size: int = Field(8192, ge=1, le=8192)
    """Most listeners in one event. It changes no result."""

    @property
    def components(self) -> tuple[AlgorithmSettings, RerankSettings, ChoiceSettings, TasteSettings]:
        return self.algorithm, self.rerank, self.choice, self.taste

    @property
    def has_taste(self) -> bool:
        return not isinstance(self.taste, NoTasteSettings)

    @property
    def taste_follows(self) -> bool:
        return getattr(self.taste, "follows", False)

    @model_validator(mode="before")
    @classmethod
    def _protocol_defaults(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and str(values.get("protocol")) in PROTOCOLS:
            return merge(PROTOCOLS[values["protocol"]], values)
        return values

    @model_validator(mode="after")
    def _taste_fits(self) -> Self:
        if not self.has_taste and "taste" in (self.seeds.first, self.choice.name):
            user = "seeds.first" if self.seeds.first == "taste" else "choice"
            raise ValueError(f"{user}=taste needs a taste model: set taste=chain, or protocol=fitted")
        if self.has_taste and self.listening.organic_own != ListeningSettings().organic_own:
            raise ValueError(
                "listening.organic_own does not apply, since the taste model draws the organic plays"
            )
        return self
