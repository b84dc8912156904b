"""Settings of the parts that a user picks by name: the algorithm, the reranker and the choice model."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Discriminator, Field, JsonValue, Tag, field_validator

from recloop_schemas.neural_settings import Gru4RecSettings, NarmSettings, SasRecSettings
from recloop_schemas.options import ONE_OR_MORE, Options

Probability: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class SknnSettings(Options):
    """Session-based nearest neighbours."""

    name: Literal["sknn"] = "sknn"
    k: int = Field(50, ge=1, le=1_000_000)
    """Neighbours that vote."""
    m: int = Field(2500, ge=1, le=1_000_000_000)
    """Most recent sessions sharing an item with the query, among which the neighbours are sought."""
    similarity: Literal["jaccard", "cosine"] = "jaccard"
    """How a session's item set is compared with the query's."""


class CaghSettings(Options):
    """Collocated artists, greatest hits."""

    name: Literal["cagh"] = "cagh"
    own_artist: bool = True
    """Whether an artist counts as similar to itself. The authors' program leaves it out."""


class SrSettings(Options):
    """Sequential rules."""

    name: Literal["sr"] = "sr"
    steps: int = Field(10, ge=1, le=1000)
    """How far after an item a play still makes a rule."""
    weighting: Literal["inverse", "inverse-square"] = "inverse"
    """A rule's weight at distance d: 1/d or 1/d²."""


class PopularSettings(Options):
    """The most played items, whatever the query."""

    name: Literal["popular"] = "popular"


class RandomSettings(Options):
    """Items drawn uniformly, anew for each query."""

    name: Literal["random"] = "random"


class PluginSettings(Options):
    """Your own class."""

    name: str
    """`module:Class` or `file.py:Class`"""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for the class. They are stored in the log."""


class RemoteSettings(Options):
    """Your own recommender behind HTTP."""

    name: str
    """`http://host:port` or `https://...`"""
    timeout: float = Field(20, gt=0)
    """Seconds to wait for one answer."""
    training_timeout: float = Field(3600, gt=0)
    """Seconds to wait for a night's training."""
    retries: int = Field(2, ge=0, le=20)
    """Further tries after a request fails."""

    @field_validator("name")
    @classmethod
    def _holds_no_secret(cls, address: str) -> str:
        parts = urlsplit(address)
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("the address is logged, so it may hold no password or query: set RECLOOP_TOKEN")
        return address.rstrip("/")


class NoRerankSettings(Options):
    """The model's own order."""

    name: Literal["none"] = "none"


class PoolSettings(Options):
    extra: int = Field(30, ge=0, le=500)
    """Items taken from the model beyond the playlist's length, for the reranker to choose from."""


class ExposureSettings(PoolSettings):
    """Moves an item down by weight · ln(playlists that held it in the previous round)."""

    name: Literal["exposure"] = "exposure"
    weight: float = Field(10, ge=0)
    """Positions per unit."""


class ConsumptionSettings(PoolSettings):
    """Moves an item down by weight · times this listener has played it in simulated sessions."""

    name: Literal["consumption"] = "consumption"
    weight: float = Field(10, ge=0)
    """Positions per play."""


class ArtistCapSettings(PoolSettings):
    """Drops an artist's items past the cap."""

    name: Literal["artist-cap"] = "artist-cap"
    cap: int = Field(2, ge=1, le=1000)
    """Most items by one artist in a playlist."""


class GroupSettings(PoolSettings):
    """Moves a group of items down by a fixed number of positions."""

    name: Literal["group"] = "group"
    attribute: str
    """The item attribute that defines the group; `artist_id` and `item_id` count as attributes."""
    values: Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], ONE_OR_MORE] = Field(
        min_length=1
    )
    """The values of it that put an item in the group."""
    weight: float = 10
    """Positions to move down; negative moves up."""


class ExploreSettings(Options):
    """Gives some slots to items drawn uniformly from the catalogue."""

    name: Literal["explore"] = "explore"
    rate: Probability = 0.1
    """Chance that a slot is given away."""


class PluginRerankSettings(PoolSettings, PluginSettings):
    """Your own class."""


class UniformSettings(Options):
    """Every set of items is equally likely."""

    name: Literal["uniform"] = "uniform"


class TopSettings(Options):
    """The first items of the playlist."""

    name: Literal["top"] = "top"


class DecaySettings(Options):
    """Items drawn one by one without replacement, with weight exp(-rate · rank)."""

    name: Literal["decay"] = "decay"
    rate: float = Field(0.1, ge=0, le=100)
    """How fast attention falls with rank."""


class CascadeSettings(Options):
    """The listener goes down the playlist, and after each item, played or not, may leave."""

    name: Literal["cascade"] = "cascade"
    play: float = Field(0.5, gt=0, le=1)
    """Chance of playing an item that is reached."""
    leave: Probability = 0.05
    """Chance of leaving after an item."""


def _tag(value: Any) -> str:
    name = str(value["name"] if isinstance(value, Mapping) else value.name)
    return (
        "<remote>" if name.startswith(("http://", "https://")) else "<plugin>" if ":" in name else f"<{name}>"
    )


def _one_of(*names: str) -> BeforeValidator:
    """Lets a bare name stand for its table, and a table with no name mean the first of `names`."""

    def table(value: Any) -> Any:
        if isinstance(value, Options):
            return value
        value = {"name": names[0], **value} if isinstance(value, Mapping) else {"name": value}
        name = "none" if value["name"] is None else str(value["name"])
        if "://" in name and names[0] != "sknn":
            raise ValueError("only an algorithm can be given as an address")
        if ":" in name or name.lower() in names:
            return value | {"name": name if ":" in name else name.lower()}
        nearest = difflib.get_close_matches(name, names, n=1, cutoff=0)[0]
        raise ValueError(
            f"there is no '{name}'; the nearest is '{nearest}'. "
            f"Choose from {', '.join(names)}, or module:Class"
        )

    return BeforeValidator(table)


AlgorithmSettings: TypeAlias = Annotated[
    Annotated[SknnSettings, Tag("<sknn>")]
    | Annotated[CaghSettings, Tag("<cagh>")]
    | Annotated[Gru4RecSettings, Tag("<gru4rec>")]
    | Annotated[NarmSettings, Tag("<narm>")]
    | Annotated[SasRecSettings, Tag("<sasrec>")]
    | Annotated[SrSettings, Tag("<sr>")]
    | Annotated[PopularSettings, Tag("<popular>")]
    | Annotated[RandomSettings, Tag("<random>")]
    | Annotated[PluginSettings, Tag("<plugin>")]
    | Annotated[RemoteSettings, Tag("<remote>")],
    Discriminator(_tag),
    _one_of("sknn", "cagh", "gru4rec", "narm", "sasrec", "sr", "popular", "random"),
]

RerankSettings: TypeAlias = Annotated[
    Annotated[NoRerankSettings, Tag("<none>")]
    | Annotated[ExposureSettings, Tag("<exposure>")]
    | Annotated[ConsumptionSettings, Tag("<consumption>")]
    | Annotated[ArtistCapSettings, Tag("<artist-cap>")]
    | Annotated[GroupSettings, Tag("<group>")]
    | Annotated[ExploreSettings, Tag("<explore>")]
    | Annotated[PluginRerankSettings, Tag("<plugin>")],
    Discriminator(_tag),
    _one_of("none", "exposure", "consumption", "artist-cap", "group", "explore"),
]

ChoiceSettings: TypeAlias = Annotated[
    Annotated[UniformSettings, Tag("<uniform>")]
    | Annotated[TopSettings, Tag("<top>")]
    | Annotated[DecaySettings, Tag("<decay>")]
    | Annotated[CascadeSettings, Tag("<cascade>")]
    | Annotated[PluginSettings, Tag("<plugin>")],
    Discriminator(_tag),
    _one_of("uniform", "top", "decay", "cascade"),
]
