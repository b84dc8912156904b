"""What a runner must do. Everything above it is the same in one process and on Kafka."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Protocol

from recloop_schemas.events.schedule import Schedule, Step
from recloop_schemas.events.types import Started
from recloop_schemas.settings.run import Settings
from recloop_streams.checkpoints import Checkpoints
from recloop_streams.writer import FolderWriter


class Watcher(Protocol):
    """Is told how a run is going."""

    def begin(self, step: Step, night: int, done: int, total: int) -> None:
        """A step opens, with `done` of the run's `total` steps closed."""

    def note(self, line: str) -> None:
        """A line on the training under way."""

    def say(self, text: str) -> None:
        """A message that stays."""


class Runner(Protocol):
    usual_jobs: ClassVar[int | None]
    """How many runs a study makes at once by default, or None to go by the machine."""

    def check(self, settings: Settings) -> None:
        """Fail now, and not after the data has been read, if such a run cannot take place here."""

    def register(self, started: Started) -> None:
        """Take on a new run, before its folder is written."""

    def remember(self, run: Path) -> None:
        """Note in the run's folder that `resume` is to come back here."""

    def renewed(self, run: Path) -> "Runner":
        """The runner for a run that starts over, whose earlier events must not count."""

    def run(self, writer: FolderWriter, watcher: Watcher, checkpoints: Checkpoints | None = None) -> None:
        """Take the run in the writer's folder to its goal. `checkpoints` stand in for the folder's own."""


def announce(watcher: Watcher, schedule: Schedule, steps: Sequence[Step], done: int) -> None:
    watcher.begin(steps[done], schedule.night(steps[done]), done, len(steps))
