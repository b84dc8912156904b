"""The taste models that a user can name."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from recloop_schemas.settings.components import Component, PluginSettings

Follows: TypeAlias = Annotated[
    bool,
    Field(description="Whether simulated plays join a listener's past, so that recommendations shape taste."),
]


class TasteSettings(Component):
    """The base of every taste model's settings."""


class NoTasteSettings(TasteSettings):
    """Listeners like everything alike, as in the paper."""

    name: Literal["none"] = "none"


class ChainSettings(TasteSettings):
    """Each play repeats or discovers, and stays with the artist or moves on. What is unset is fitted."""

    name: Literal["chain"] = "chain"
    follows: Follows = True
    memory: int | None = Field(None, ge=1, le=100_000)
    """A listener remembers this many of their latest plays: 500, or up to 1,000 if histories are longer."""
    recency: float | None = Field(None, ge=0, le=3)
    """A repeat copies the play j steps back with weight j to the power of minus this."""
    succession: float | None = Field(None, ge=0, le=1)
    """Chance that a discovery is an item that followed the last one in the real log."""
    popularity: float | None = Field(None, ge=0, le=2)
    """Other new items are drawn with weight (real plays + 0.5) to this power."""


class PluginTasteSettings(PluginSettings, TasteSettings):
    """Your own class."""

    follows: Follows = True
