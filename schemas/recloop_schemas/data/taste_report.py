"""The account of how a run's listeners were fitted, and of how well they did."""

from pydantic import BaseModel, ConfigDict


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)


class ChainParameters(_Record):
    """The first four are as the settings `taste.*` describe them."""

    memory: int
    recency: float
    succession: float
    popularity: float
    repeat_odds: float = 1
    """Multiplies the odds of a repeat, which in most logs go on rising as histories grow."""
    typical_chance: float = 1
    """The geometric mean of the chances that the chain gives real plays.

    An item with this chance has appeal 1.
    """
    calibrated: bool = True
    """False if the log was too thin, so that usual values stand in for those that were not set."""


class BacktestRow(_Record):
    """What one kind of listener played in the log's last fifth."""

    listener: str
    gini: float
    coverage: float
    """As a share of the catalogue."""
    repeat_share: float
    same_artist_share: float
    distinct_items: float
    """For each person who played any."""


class TasteReport(_Record):
    people: int
    has_users: bool
    """Otherwise each session stands for a person."""
    parameters: ChainParameters | None
    """Of the built-in chain."""
    backtest: list[BacktestRow]
    """Empty if the log is too thin for one."""
