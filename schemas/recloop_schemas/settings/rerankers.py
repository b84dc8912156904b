"""The rerankers that a user can name. Each class here is a reranker's one entry."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from recloop_schemas.settings.components import Component, PluginSettings, Probability
from recloop_schemas.settings.options import ONE_OR_MORE


class RerankSettings(Component):
    """The base of every reranker's settings. Its flags say what the reranker's context must hold."""

    package = "recloop_recommenders.rerankers"
    reads_scores: ClassVar[bool] = False
    reads_exposure: ClassVar[bool] = False
    needs_rounds: ClassVar[bool] = False
    """Whether it does nothing until a round has been simulated."""


class NoRerankSettings(RerankSettings):
    """The model's own order."""

    name: Literal["none"] = "none"


class PoolSettings(RerankSettings):
    extra: int = Field(30, ge=0, le=500)
    """Items taken from the model beyond the playlist's length, for the reranker to choose from."""


class ExposureSettings(PoolSettings):
    """Moves an item down by weight · ln(playlists that held it in the previous round)."""

    implementation = "exposure:ExposureReranker"
    reads_exposure = needs_rounds = True

    name: Literal["exposure"] = "exposure"
    weight: float = Field(10, ge=0)
    """Positions per unit."""


class ConsumptionSettings(PoolSettings):
    """Moves an item down by weight · times this listener has played it in simulated sessions."""

    implementation = "consumption:ConsumptionReranker"
    needs_rounds = True

    name: Literal["consumption"] = "consumption"
    weight: float = Field(10, ge=0)
    """Positions per play."""


class ArtistCapSettings(PoolSettings):
    """Drops an artist's items past the cap."""

    implementation = "artist_cap:ArtistCapReranker"

    name: Literal["artist-cap"] = "artist-cap"
    cap: int = Field(2, ge=1, le=1000)
    """Most items by one artist in a playlist."""


class ForGroupSettings(PoolSettings):
    attribute: str
    """The item attribute that defines the group; `artist_id` and `item_id` count as attributes."""
    values: Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], ONE_OR_MORE] = Field(
        min_length=1
    )
    """The values of it that put an item in the group."""


class GroupSettings(ForGroupSettings):
    """Moves a group of items down by a fixed number of positions."""

    implementation = "group:GroupReranker"

    name: Literal["group"] = "group"
    weight: float = 10
    """Positions to move down; negative moves up."""


class ParitySettings(ForGroupSettings):
    """Moves a group up while its share of all slots so far is below a target, and down while it is above."""

    implementation = "parity:ParityReranker"
    reads_exposure = needs_rounds = True

    name: Literal["parity"] = "parity"
    target: float | None = Field(None, ge=0, le=1)
    """The group's share of the slots. By default its share of the real plays."""
    gain: float = Field(0.7, ge=0, le=10)
    """About how much of a round's shortfall the next round makes good. Above 1 it overshoots."""


class CalibratedSettings(PoolSettings):
    """Picks items so that the playlist's mix of categories follows that of the listener's real plays."""

    implementation = "calibrated:CalibratedReranker"
    reads_scores = True

    name: Literal["calibrated"] = "calibrated"
    attribute: str | None = None
    """The item attribute that gives the categories. Otherwise they are three bins of popularity."""
    weight: Probability = 0.9
    """How much the mix counts against the model's scores, λ."""


class ExploreSettings(RerankSettings):
    """Gives some slots to items drawn uniformly from the catalogue."""

    implementation = "explore:ExploreReranker"

    name: Literal["explore"] = "explore"
    rate: Probability = 0.1
    """Chance that a slot is given away."""


class PluginRerankSettings(PluginSettings, PoolSettings):
    """Your own class."""

    reads_scores = reads_exposure = True
