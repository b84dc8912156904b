"""How to read a user's log."""

import os
from typing import Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from recloop_schemas.settings.options import Options

DEFAULT_GAP_MINUTES = 30.0
DEFAULT_TEST_SHARE = 0.05
DEFAULT_TEST_SESSIONS = 5000


class DataSettings(Options):
    """Everything that decides how files become sessions. A usual log needs none of it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # a column may be given by its number

    session_column: str | None = None
    """Column of session ids, by name or by number from 1. 'none' ignores the file's own."""
    user_column: str | None = None
    """Column of users, whose plays are cut into sessions. 'none' reads one person's history."""
    item_column: str | None = None
    """Column of item ids. Without one, the item is the pair of artist and title."""
    time_column: str | None = None
    """Column of times, or of numbers that give the order. 'none' takes the order of the rows."""
    artist_column: str | None = None
    """Column of artist ids."""
    artist_name_column: str | None = None
    """Column of artist names."""
    title_column: str | None = None
    """Column of titles."""
    items: str | None = None
    """A table of items with their artists, titles and any other attributes."""
    attributes: tuple[str, ...] = ()
    """Columns of the log that describe the item, such as genre,gender. They become its attributes."""

    encoding: str | None = None
    """Text encoding, such as utf-8 or cp1252. Detected by default."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Order of day, month and year in dates such as 01/02/2014."""
    time_unit: Literal["s", "ms", "us", "ns", "days"] | None = None
    """Unit of times that are plain numbers; days are a spreadsheet's. By default their size tells."""
    skip_bad_rows: bool = False
    """Count rows that cannot be read and carry on, instead of stopping at the first."""

    where: str | None = Field(None, min_length=1)
    """Keep the rows for which this DuckDB expression over the file's own columns is true."""
    min_play_seconds: float | None = Field(None, ge=0)
    """Drop plays shorter than this. 30 by default, in music logs that record the time played."""

    gap_minutes: float | None = Field(None, gt=0)
    """Start a new session after a pause this long. 30 by default, where there is no session column."""
    fixed_length: int | None = Field(None, ge=1, le=1_000_000)
    """Cut sessions every so many plays, for logs that have only an order."""
    min_item_plays: int = Field(1, ge=1)
    """Drop items with fewer plays."""
    min_session_length: int = Field(1, ge=1)
    """Drop sessions with fewer plays."""
    max_session_length: int | None = Field(None, ge=1)
    """Drop sessions with more plays."""
    test_share: float | None = Field(None, ge=0, lt=1)
    """Hold out this share of the sessions, the latest. By default 0.05, and 5,000 sessions at most."""
    test_days: float | None = Field(None, ge=0)
    """Hold out the sessions that end in the last so many days."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "x".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"there is no encoding {name!r}; try utf-8, utf-16 or cp1252") from None
        return name

    @field_validator("attributes", mode="before")
    @classmethod
    def _separated_by_commas(cls, names: object) -> object:
        return tuple(filter(None, map(str.strip, names.split(",")))) if isinstance(names, str) else names

    @field_validator("items", mode="before")
    @classmethod
    def _path_as_text(cls, path: object) -> object:
        return os.fspath(path) if isinstance(path, os.PathLike) else path

    @model_validator(mode="after")
    def _no_contradiction(self) -> Self:
        if self.test_share is not None and self.test_days is not None:
            raise ValueError("give data.test_share or data.test_days, not both")
        if self.max_session_length is not None and self.max_session_length < self.min_session_length:
            raise ValueError("data.max_session_length is below data.min_session_length")
        return self
