"""Reading the event log from a run's folder.

Each series of blocks is a Parquet file under its topic. A step counts once its receipt, written last, is in
`control/closed/`. Files without a receipt are ignored, so a folder can be read while it is being written.
"""

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, Field

from recloop_schemas.data.dataset import Dataset
from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.events.blocks import Block, Event, Series
from recloop_schemas.events.history import dataset_from
from recloop_schemas.events.schedule import HISTORY, Schedule, Step
from recloop_schemas.events.types import EVENT_TYPES, Closed, Exposure, Goal, Started, StepKind
from recloop_schemas.files import PathLike, parsing, read_back
from recloop_schemas.settings.run import MAX_ROUNDS
from recloop_streams import parquet
from recloop_streams.migration import upgraded

STARTED = Series(Started.name, "run", 0)
PENDING = "pending.json"
"""Holds the request for a run while its input is being read, so that even then it can be resumed."""
PLACEMENT = "kafka.json"
"""Says where a run on Kafka takes place, for `resume`."""
HEALTH = "services.json"
"""While a run is on Kafka, says how its services are."""
NOTES = (PENDING, PLACEMENT, HEALTH, f"{HEALTH}.tmp")
_NUMBER = "[0-9]" * 4

T = TypeVar("T")


class Checksums(BaseModel):
    file: str
    """SHA-256 of the file's bytes."""
    content: str
    """A hash of its decoded events, which outlives library versions."""


class Receipt(BaseModel):
    """The folder's form of a `Closed` event."""

    format: int
    goal: int = Field(ge=0, le=MAX_ROUNDS)
    """The run's goal when the step closed, so that losing the goal's own file cannot shorten the run."""
    files: dict[str, Checksums]


def file_name(series: Series) -> str:
    """Where a series lies, relative to the run's folder."""
    event = EVENT_TYPES[series.name]
    ending = "parquet" if issubclass(event, Block) else "json"
    number = "" if series in HISTORY or series == STARTED else f"-{series.number:04d}"
    return f"{event.topic}/{series.name}-{series.kind}{number}.{ending}"


def receipt_name(kind: str, number: int) -> str:
    return f"control/closed/{kind}-{number:04d}.json"


def holds_run(path: Path) -> bool:
    return (path / receipt_name("run", 0)).is_file()


def has_writer(path: Path) -> bool:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def side_by_side(work: Callable[[Any], T], values: Iterable[Any]) -> list[T]:
    """`map` on a few threads, for work that reads and checks a file for each value."""
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(work, values))


class RunFolder:
    """A run on disk. Every read is checked against its receipt. Nothing here writes."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if not holds_run(self.path):
            if (self.path / PENDING).is_file():
                raise InputError(
                    f"the run in {path} has not read its input yet; `recloop resume` carries it on"
                )
            if (self.path / "control").is_dir():
                raise DamagedLogError(f"{self.path / receipt_name('run', 0)} is missing")
            raise InputError(
                f"{path} is not a run folder" if self.path.exists() else f"no such folder: {path}"
            )
        with parsing(file := self.file(STARTED)):
            fields = json.loads(self.checked(STARTED))
            self.started = Started.model_validate(
                upgraded(Started.name, fields, self.receipt("run", 0).format, file)
            )
        self.schedule = Schedule(self.started)

    @property
    def goal(self) -> int:
        """The number of rounds that the run is to reach."""
        return self.goals()[-1].number

    def goals(self) -> list[Goal]:
        """In rising order. The last may be known only from the receipts, if its file is lost."""
        closed = self.closed()
        least = sum(step.kind == "round" for step in closed)
        with suppress(DamagedLogError):
            least = max(least, self.receipt(*closed[-1] if closed else ("run", 0)).goal)
        numbers = sorted(int(path.stem[-4:]) for path in self.path.glob(f"control/goal-round-{_NUMBER}.json"))
        return [Goal(number=n) for n in (numbers if numbers and numbers[-1] >= least else [*numbers, least])]

    def closed(self) -> list[Step]:
        """The steps done so far, in order: all up to the last that has a receipt."""
        receipts = {
            Step(kind, int(path.stem[-4:]))
            for kind in get_args(StepKind)
            for path in self.path.glob(f"control/closed/{kind}-{_NUMBER}.json")
        }
        rounds = max(map(self.schedule.rounds_before, receipts), default=0) + 1
        steps = list(self.schedule.steps(min(rounds, MAX_ROUNDS)))
        while steps and steps[-1] not in receipts:
            steps.pop()
        return steps

    @property
    def finished(self) -> bool:
        return self.schedule.is_finished(set(self.closed()), self.goal)

    def state(self) -> Literal["finished", "running", "interrupted"]:
        """Going by the receipts alone. `damage.find_damage` checks the files."""
        busy = has_writer(self.path)
        return "finished" if self.finished else "running" if busy else "interrupted"

    def digest(self) -> str:
        """A hash of the seeds, playlists, listens, probes and accuracy answers so far."""
        logged = (series for step in self.closed() for series in self.schedule.series(step))
        listed = self.all_checksums(series for series in logged if series.name != Exposure.name)
        lines = (f"{series} {checksums.content}\n" for series, checksums in listed.items())
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    def file(self, series: Series) -> Path:
        return self.path / file_name(series)

    def receipt(self, kind: str, number: int) -> Receipt:
        with parsing(path := self.path / receipt_name(kind, number)):
            fields = json.loads(read_back(path))
            return Receipt.model_validate(upgraded("receipt", fields, fields["format"], path))

    def checksums(self, series: Series) -> Checksums:
        return self.all_checksums([series])[series]

    def all_checksums(self, all_series: Iterable[Series]) -> dict[Series, Checksums]:
        receipt, found = cache(self.receipt), {}
        for series in all_series:
            step = ("run", 0) if series in HISTORY else (series.kind, series.number)
            if (name := file_name(series)) not in (files := receipt(*step).files):
                raise DamagedLogError(
                    f"{self.path / receipt_name(*step)} has been changed: it does not list {name}"
                )
            found[series] = files[name]
        return found

    def read(self, series: Series) -> list[Block]:
        return parquet.decode(self.checked(series))

    @cached_property
    def dataset(self) -> Dataset:
        return dataset_from({series: self.read(series) for series in HISTORY})

    def events(self, *names: str, follow: bool = False) -> Iterator[Event]:
        """The log in order: all of it, or only the events of the given names.

        With `follow`, it goes on for as long as the run is being written.
        """

        def wanted(name: str) -> bool:
            return name in names or not names

        def blocks(all_series: list[Series]) -> Iterator[Event]:
            return (block for series in all_series if wanted(series.name) for block in self.read(series))

        yield from (event for event in (self.started, *self.goals()) if wanted(event.name))
        yield from blocks(list(HISTORY))
        for step in self._as_they_close() if follow else self.closed():
            yield from blocks(self.schedule.series(step))
            if wanted(Closed.name):
                yield Closed(kind=step.kind, number=step.number)

    def _as_they_close(self) -> Iterator[Step]:
        given = 0
        while True:
            running, closed = self.state() == "running", self.closed()
            yield from closed[given:]
            if not running:
                return
            given = len(closed)
            time.sleep(0.2)

    def checked(self, series: Series) -> bytes:
        """The bytes of the series' file, which must match its receipt."""
        expected, data = self.checksums(series), read_back(self.file(series))
        if hashlib.sha256(data).hexdigest() != expected.file:
            raise DamagedLogError(
                f"{self.file(series)} has been changed or cut short: its checksum is not its receipt's"
            )
        return data
