"""The account of how a user's log was read."""

from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict

from recloop_schemas.text import counted, printable

_YEAR_1973 = 1e8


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


class FirstRow(_Record):
    """One of the log's first plays, as it was read."""

    place: str
    owner: str  # the id of its session or user
    item_id: str
    title: str | None
    artist_name: str | None
    artist_id: str | None
    time: float

    @property
    def item(self) -> str:
        """Its id and, where they say more, its title and artist."""
        named = " - ".join(
            filter(None, [self.artist_name or (self.artist_id and f"artist {self.artist_id}"), self.title])
        )
        return (self.item_id if named in ("", self.item_id) else f"{self.item_id} ({named})")[:200]


class IngestReport(_Record):
    """How a log was read. Its own sizes cover all its files, after the filters and before any split."""

    source: list[str]  # file names, without their folders
    synthetic: bool
    layout: str
    encodings: list[str] = []  # other than UTF-8
    columns: dict[str, str]  # role -> column
    where: str | None = None
    cut: str  # how plays became sessions, as words that follow "sessions"
    events: int
    sessions: int
    items: int
    artists: int
    users: int = 0
    repeats: int = 0  # plays that were kept, though they equal another in session, item and time
    dated: bool  # False where the times give only an order
    first_time: float
    last_time: float
    session_lengths: Lengths
    gini: float  # of the items' plays
    train: Size
    test: Size
    drops: list[Drop]
    first_rows: list[FirstRow] = []
    warnings: list[str] = []  # of what could decide a result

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
        if self.last_time < _YEAR_1973:
            return f"{(self.last_time - self.first_time) / 86_400:,.1f} days from an unknown start"
        first, last = (datetime.fromtimestamp(time, UTC) for time in (self.first_time, self.last_time))
        return f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"

    def when(self, row: FirstRow) -> str:
        if self.dated and self.last_time >= _YEAR_1973:
            return f"{datetime.fromtimestamp(row.time, UTC):%Y-%m-%d %H:%M:%S}"
        return f"{row.time:,.15g}{' s' * self.dated}"

    def brief(self) -> str:
        """A few plain lines that are safe to print."""
        files = ", ".join(self.source) if len(self.source) <= 3 else f"{len(self.source)} files"
        lines = [
            f"Read {files} ({self.kind}): {self.size}, {counted(self.artists, 'artist')}",
            f"Sessions {self.cut}; {self.train.sessions:,} for training, {self.test.sessions:,} held out",
            *(f"Dropped {drop}" for drop in self.drops),
            *(f"Warning: {warning}" for warning in self.warnings),
        ]
        return "\n".join(map(printable, lines))
