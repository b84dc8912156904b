"""The events of a run. Items and listeners are numbers here; the `history` topic gives their ids."""

from typing import Any, ClassVar, Final, Literal, TypeAlias

import numpy as np
import pyarrow as pa
from pydantic import Field, InstanceOf

from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import CATALOGUE_LAYOUT
from recloop_schemas.data.ingest_report import IngestReport
from recloop_schemas.data.taste_report import TasteReport
from recloop_schemas.events.blocks import ITEMS, Block, Event, Topic
from recloop_schemas.settings.nesting import flatten
from recloop_schemas.settings.run import Settings

FORMAT: Final = 2
"""The version of the format in which logs are written, in folders and on Kafka alike."""

StepKind: TypeAlias = Literal["round", "probe", "accuracy"]
Service: TypeAlias = Literal["coordinator", "seeder", "recommender", "listener", "archiver"]
Split: TypeAlias = Literal["train", "test"]
Column: TypeAlias = InstanceOf[np.ndarray[Any, Any]]
Lists: TypeAlias = InstanceOf[Ragged]
Fingerprints: TypeAlias = dict[str, dict[str, str]]
"""For each plug-in, by its name in the settings: the SHA-256 of each of its source files."""


class Started(Event):
    """A run exists. With the `history` topic, this decides everything that follows."""

    topic: ClassVar[Topic] = "control"
    name: ClassVar[str] = "started"

    kind: Literal["run"] = "run"
    settings: Settings
    reading: IngestReport
    """How the input was read."""
    data: str
    """A hash of the catalogue and the real sessions."""
    items: int
    listeners: int
    questions: int
    """Queries in the accuracy test."""
    plugins: Fingerprints
    """The code that the run began with. A plug-in that is not listed began with code that is unknown."""
    taste: TasteReport | None = None
    """How the listeners were fitted, if they have taste."""

    def changed_code(self, plugins: Fingerprints) -> str | None:
        """The plug-ins whose code was other than this, each with the files that differ."""
        changes = []
        for name, before in self.plugins.items():
            now = plugins.get(name, before)
            if files := [file for file in before | now if before.get(file) != now.get(file)]:
                changes.append(f"{name} (changed: {', '.join(files)})")
        return " and ".join(changes) or None

    def difference(self, settings: Settings, data: str, plugins: Fingerprints) -> str | None:
        """The first way in which this is another run than one with those settings, data and plug-ins."""
        ours, theirs = (flatten(each.model_dump(mode="json")) for each in (self.settings, settings))
        for key in ours | theirs:
            if ours.get(key) != theirs.get(key) and key != "algorithm.threads":  # That changes no result.
                return f"other settings ({key} is {ours.get(key)}, not {theirs.get(key)})"
        if self.data != data:
            return "other data"
        return (changes := self.changed_code(plugins)) and f"another version of {changes}"


class Goal(Event):
    """The run is to go on to round `number`. The highest goal counts."""

    topic: ClassVar[Topic] = "control"
    name: ClassVar[str] = "goal"

    kind: Literal["round"] = "round"


class Opened(Event):
    """The coordinator asks the seeder for one block of a round, a probe or the accuracy test."""

    topic: ClassVar[Topic] = "control"
    name: ClassVar[str] = "opened"

    kind: StepKind


class Closed(Event):
    """Every block of a round, a probe or the accuracy test has been answered."""

    topic: ClassVar[Topic] = "control"
    name: ClassVar[str] = "closed"

    kind: StepKind


class Exposure(Block):
    """How many of a round's playlists held each item. Published only where the reranker reads it."""

    topic: ClassVar[Topic] = "control"
    name: ClassVar[str] = "exposure"
    layout: ClassVar[pa.Schema] = pa.schema([("item", pa.int32()), ("playlists", pa.int32())])

    kind: Literal["round"] = "round"
    item: Column
    playlists: Column


class Items(Block):
    """The catalogue, in the order of its item numbers."""

    topic: ClassVar[Topic] = "history"
    name: ClassVar[str] = "items"
    layout: ClassVar[pa.Schema] = pa.schema(
        [("item", pa.int32()), *CATALOGUE_LAYOUT, ("release_round", pa.int32())]
    )
    unhashed: ClassVar[tuple[str, ...]] = ("release_round",)

    kind: Literal["train"] = "train"
    item: Column
    item_id: pa.Array
    artist_id: pa.Array
    title: pa.Array
    artist_name: pa.Array
    attributes: pa.Array
    release_round: Column


class Sessions(Block):
    """The real sessions. Listener `n` stands for training session `n`. Users count from 1; 0 is none."""

    topic: ClassVar[Topic] = "history"
    name: ClassVar[str] = "sessions"
    layout: ClassVar[pa.Schema] = pa.schema(
        [("session", pa.int32()), ("session_id", pa.string()), ("user", pa.int32())]
    )
    unhashed: ClassVar[tuple[str, ...]] = ("user",)

    kind: Split
    session: Column
    session_id: pa.Array
    user: Column


class Plays(Block):
    """The plays of the real sessions, in order. Positions count from 1."""

    topic: ClassVar[Topic] = "history"
    name: ClassVar[str] = "plays"
    layout: ClassVar[pa.Schema] = pa.schema(
        [("session", pa.int32()), ("position", pa.int32()), ("item", pa.int32()), ("time", pa.float64())]
    )

    kind: Split
    session: Column
    position: Column
    item: Column
    time: Column


class Seeds(Block):
    """Requests for playlists. A `carried` seed is the listener's last listens, and is not played again."""

    topic: ClassVar[Topic] = "seeds"
    name: ClassVar[str] = "seeds"
    layout: ClassVar[pa.Schema] = pa.schema(
        [("listener", pa.int32()), ("seed", ITEMS), ("carried", pa.bool_())]
    )

    kind: Literal["round", "probe"]
    night: int = Field(ge=0)
    """The model that must answer is the one trained on this night."""
    listener: Column
    seed: Lists
    carried: Column


class Questions(Block):
    """The accuracy test's requests: the first `prefix_length` plays of a held-out session."""

    topic: ClassVar[Topic] = "seeds"
    name: ClassVar[str] = "questions"
    layout: ClassVar[pa.Schema] = pa.schema([("session", pa.int32()), ("prefix_length", pa.int32())])

    kind: Literal["accuracy"] = "accuracy"
    night: int = Field(ge=0)
    """The model that must answer is the one trained on this night."""
    session: Column
    prefix_length: Column


class Playlists(Block):
    topic: ClassVar[Topic] = "recommendations"

    machine: str = ""
    """For a model whose answers depend on them, the hardware and library versions that gave these."""
    playlist: Lists


class Recommendations(Playlists):
    """A playlist for each seed, best first. `kept` is NaN, except in a reranked probe."""

    name: ClassVar[str] = "recommendations"
    layout: ClassVar[pa.Schema] = pa.schema([*Seeds.layout, ("playlist", ITEMS), ("kept", pa.float32())])
    unhashed: ClassVar[tuple[str, ...]] = ("kept",)

    kind: Literal["round", "probe"]
    listener: Column
    seed: Lists
    carried: Column
    kept: Column


class Answers(Playlists):
    """A playlist for each question of the accuracy test, best first."""

    name: ClassVar[str] = "answers"
    layout: ClassVar[pa.Schema] = Questions.layout.append(pa.field("playlist", ITEMS))

    kind: Literal["accuracy"] = "accuracy"
    unexercised: bool | None = None
    """Whether the model or the reranker goes by who asks, and no held-out session has a known user."""
    session: Column
    prefix_length: Column


class Listens(Block):
    """What each listener played after the seed. `organic` lists the positions, from 1, of organic listens."""

    topic: ClassVar[Topic] = "listens"
    name: ClassVar[str] = "listens"
    layout: ClassVar[pa.Schema] = pa.schema(
        [*Seeds.layout, ("listens", ITEMS), ("organic", ITEMS), ("fit", pa.float32())]
    )
    unhashed: ClassVar[tuple[str, ...]] = ("fit",)

    kind: Literal["round"] = "round"
    listener: Column
    seed: Lists
    carried: Column
    listens: Lists
    organic: Lists
    fit: Column


class Chunk(Block):
    """A piece of the weights learned on night `number`. In block order the pieces make an .npz file."""

    topic: ClassVar[Topic] = "models"
    name: ClassVar[str] = "chunk"
    layout: ClassVar[pa.Schema] = pa.schema([("data", pa.binary())])

    kind: Literal["night"] = "night"
    checksum: str
    """SHA-256 of the whole file."""
    data: pa.Array


class Heartbeat(Event):
    """What one process on Kafka is doing, sent every second. It is no part of the log, and expires."""

    topic: ClassVar[Topic] = "status"
    name: ClassVar[str] = "pulse"

    kind: Service
    replica: str
    """Tells the processes of one service apart. A restarted process has a new one."""
    busy: bool = False
    """Whether it has worked on a request since its last heartbeat."""
    training: int | None = None
    """The night whose weights it is learning for all the replicas."""
    note: str = ""
    """A line on the training under way."""
    failure: str | None = None
    """Why it has stopped the run."""
    exit_code: int = Field(default=1, ge=1, le=2)
    """With a failure: 2 if the cause is bad input."""


_TYPES: tuple[type[Event], ...] = (
    *(Started, Goal, Opened, Closed, Exposure),
    *(Items, Sessions, Plays),
    *(Seeds, Questions, Recommendations, Answers, Listens),
    *(Chunk, Heartbeat),
)
EVENT_TYPES: Final = {event.name: event for event in _TYPES}
