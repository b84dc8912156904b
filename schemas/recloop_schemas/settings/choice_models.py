"""The choice models that a user can name. Each class here is a choice model's one entry."""

from typing import ClassVar, Literal

from pydantic import Field

from recloop_schemas.settings.components import Component, PluginSettings, Probability


class ChoiceSettings(Component):
    """The base of every choice model's settings."""

    package = "recloop_listeners"
    fills: ClassVar[bool] = False
    """Whether the slots that it leaves unused go to the listener's own music."""


class UniformSettings(ChoiceSettings):
    """Every set of items is equally likely."""

    implementation = "choice_models:Uniform"

    name: Literal["uniform"] = "uniform"


class TopSettings(ChoiceSettings):
    """The first items of the playlist."""

    implementation = "choice_models:Top"

    name: Literal["top"] = "top"


class DecaySettings(ChoiceSettings):
    """Items drawn one by one without replacement, with weight exp(-rate · rank)."""

    implementation = "choice_models:Decay"

    name: Literal["decay"] = "decay"
    rate: float = Field(0.1, ge=0, le=100)
    """How fast attention falls with rank."""


class CascadeSettings(ChoiceSettings):
    """The listener goes down the playlist, and after each item, played or not, may leave."""

    implementation = "choice_models:Cascade"

    name: Literal["cascade"] = "cascade"
    play: float = Field(0.5, gt=0, le=1)
    """Chance of playing an item that is reached."""
    leave: Probability = 0.05
    """Chance of leaving after an item."""


class TasteChoiceSettings(ChoiceSettings):
    """Each slot goes to an item of the playlist, by its rank and appeal, or to the listener's own music."""

    implementation = "choice_models:ByTaste"
    fills = True

    name: Literal["taste"] = "taste"
    attention: float = Field(1, ge=0, le=10)
    """An item's odds are 1 / log₂(rank + 1) to this power, times its appeal to the power of `sensitivity`."""
    sensitivity: float = Field(1, ge=0, le=10)
    """How much taste counts, β. At 0 the choice is by rank alone."""
    own_music: float = Field(1, ge=0, le=1e6)
    """The odds of playing something of one's own instead."""


class PluginChoiceSettings(PluginSettings, ChoiceSettings):
    """Your own class."""
