"""The account of how a user's log was read."""

from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict

from recloop_schemas.text import counted, printable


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


class IngestReport(_Record):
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
