"""Reading the event log from a run's folder.

Each series of blocks is a Parquet file under its topic. A step counts once its receipt, written last, is in
`control/closed/`. Files without a receipt are ignored, so a folder can be read while it is being written.
"""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from recloop_schemas.blocks import Block, Event, Series
from recloop_schemas.dataset import Dataset
from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.events import EVENT_TYPES, FORMAT, Closed, Exposure, Goal, Started
from recloop_schemas.files import read_back, read_json
from recloop_schemas.history import dataset_from
from recloop_schemas.schedule import HISTORY, Schedule, Step
from recloop_streams import parquet

STARTED = Series(Started.name, "run", 0)
PENDING = "pending.json"
"""Holds the request for a run while its input is being read, so that even then it can be resumed."""


class Checksums(BaseModel):
    file: str
    """SHA-256 of the file's bytes."""
    content: str
    """A hash of its decoded events, which outlives library versions."""


class Receipt(BaseModel):
    """The folder's form of a `Closed` event."""

    format: int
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


class RunFolder:
    """A run on disk. Every read is checked against its receipt. Nothing here writes."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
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
        self.checked(STARTED)
        self.started = read_json(Started, self.file(STARTED))
        self.schedule = Schedule(self.started)

    @property
    def goal(self) -> int:
        """The number of rounds that the run is to reach."""
        return max(goal.number for goal in self.goals())

    def goals(self) -> list[Goal]:
        goals = []
        for path in sorted((self.path / "control").glob("goal-*.json")):
            goals.append(read_json(Goal, path))
            if goals[-1] != Goal(number=goals[-1].number) or self.file(goals[-1].series) != path:
                raise DamagedLogError(f"{path} has been changed")
        if not goals:
            raise DamagedLogError(f"{self.path / 'control'} has lost its goal-round file")
        return goals

    def closed(self) -> list[Step]:
        """The steps done so far, in order."""
        steps = self.schedule.steps(self.goal)
        return list(takewhile(lambda step: (self.path / receipt_name(*step)).is_file(), steps))

    def state(self) -> Literal["finished", "running", "interrupted"]:
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            busy = False
        except BlockingIOError:
            busy = True
        finally:
            os.close(descriptor)
        if self.closed() == list(self.schedule.steps(self.goal)):
            return "finished"
        return "running" if busy else "interrupted"

    def digest(self) -> str:
        """A hash of the seeds, playlists, listens, probes and accuracy answers so far."""
        logged = (series for step in self.closed() for series in self.schedule.series(step))
        lines = (
            f"{series} {self.checksums(series).content}\n"
            for series in logged
            if series.name != Exposure.name
        )
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    def file(self, series: Series) -> Path:
        return self.path / file_name(series)

    def checksums(self, series: Series) -> Checksums:
        name = receipt_name("run", 0) if series in HISTORY else receipt_name(series.kind, series.number)
        receipt = read_json(Receipt, self.path / name)
        if receipt.format != FORMAT:
            raise DamagedLogError(
                f"{self.path / name} is in format {receipt.format}; this recloop reads {FORMAT}"
            )
        if file_name(series) not in receipt.files:
            raise DamagedLogError(
                f"{self.path / name} has been changed: it does not list {file_name(series)}"
            )
        return receipt.files[file_name(series)]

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
