"""The algorithms that a user can name. Each class here is an algorithm's one entry."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from recloop_schemas.settings.components import Component, PluginSettings


class AlgorithmSettings(Component):
    """The base of every algorithm's settings."""

    package = "recloop_recommenders.algorithms"


class SknnSettings(AlgorithmSettings):
    """Session-based nearest neighbours."""

    implementation = "sknn:Sknn"

    name: Literal["sknn"] = "sknn"
    k: int = Field(50, ge=1, le=1_000_000)
    """Neighbours that vote."""
    m: int = Field(2500, ge=1, le=1_000_000_000)
    """Most recent sessions sharing an item with the query, among which the neighbours are sought."""
    similarity: Literal["jaccard", "cosine"] = "jaccard"
    """How a session's item set is compared with the query's."""


class CaghSettings(AlgorithmSettings):
    """Collocated artists, greatest hits."""

    implementation = "cagh:Cagh"

    name: Literal["cagh"] = "cagh"
    own_artist: bool = True
    """Whether an artist counts as similar to itself. The authors' program leaves it out."""


class SrSettings(AlgorithmSettings):
    """Sequential rules."""

    implementation = "sr:SequentialRules"

    name: Literal["sr"] = "sr"
    steps: int = Field(10, ge=1, le=1000)
    """How far after an item a play still makes a rule."""
    weighting: Literal["inverse", "inverse-square"] = "inverse"
    """A rule's weight at distance d: 1/d or 1/d²."""


class PopularSettings(AlgorithmSettings):
    """The most played items, whatever the query."""

    implementation = "baselines:Popular"

    name: Literal["popular"] = "popular"


class RandomSettings(AlgorithmSettings):
    """Items drawn uniformly, anew for each query."""

    implementation = "baselines:Random"

    name: Literal["random"] = "random"


class PluginAlgorithmSettings(PluginSettings, AlgorithmSettings):
    """Your own class."""


class RemoteSettings(AlgorithmSettings):
    """Your own recommender behind HTTP."""

    kind = "remote"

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
