"""How to read a user's log, and the account of how it was read."""

import os
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from recloop_schemas.options import Options
from recloop_schemas.text import counted, printable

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

    encoding: str | None = None
    """Text encoding, such as utf-8 or cp1252. Detected by default."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Order of day, month and year in dates such as 01/02/2014."""
    time_unit: Literal["s", "ms", "us", "ns", "days"] | None = None
    """Unit of times that are plain numbers; days are a spreadsheet's. By default their size tells."""
    skip_bad_rows: bool = False
    """Count rows that cannot be read and carry on, instead of stopping at the first."""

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


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Drop(_Record):
    """Rows left out for one reason."""

    reason: str
    count: int
    example: str  # a place in a file, or an id; never a cell of an unused column

    def __str__(self) -> str:
        return f"{self.reason}: {self.count:,} (first: {self.example})"


class Size(_Record):
    events: int
    sessions: int
    items: int

    def __str__(self) -> str:
        return ", ".join(map(counted, (self.events, self.sessions, self.items), ("play", "session", "item")))


class Lengths(_Record):
    """Plays in a session."""

    min: int
    median: float
    mean: float
    max: int


class Reading(_Record):
    """How a log was read. Its own sizes cover all its files, after the filters and before any split."""

    source: list[str]  # file names, without their folders
    synthetic: bool
    layout: str
    encodings: list[str] = []  # other than UTF-8
    columns: dict[str, str]  # role -> column
    cut: str  # how plays became sessions, as words that follow "sessions"
    events: int
    sessions: int
    items: int
    artists: int
    dated: bool  # False where the times give only an order
    first_time: float
    last_time: float
    session_lengths: Lengths
    gini: float  # of the items' plays
    train: Size
    test: Size
    drops: list[Drop]

    @property
    def size(self) -> Size:
        return Size(events=self.events, sessions=self.sessions, items=self.items)

    @property
    def kind(self) -> str:
        return ", ".join([*["synthetic"] * self.synthetic, self.layout, *self.encodings])

    @property
    def time_span(self) -> str:
        if not self.dated:
            return "order only"
        first, last = (datetime.fromtimestamp(time, UTC) for time in (self.first_time, self.last_time))
        return f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"

    def brief(self) -> str:
        """A few plain lines that are safe to print."""
        files = ", ".join(self.source) if len(self.source) <= 3 else f"{len(self.source)} files"
        lines = [
            f"Read {files} ({self.kind}): {self.size}, {counted(self.artists, 'artist')}",
            f"Sessions {self.cut}; {self.train.sessions:,} for training, {self.test.sessions:,} held out",
            *(f"Dropped {drop}" for drop in self.drops),
        ]
        return "\n".join(map(printable, lines))
