"""Shows how a run is going, on stderr."""

import sys
import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from recloop_schemas.schedule import Step
from recloop_schemas.text import printable

SECONDS_BETWEEN_LINES = 10


class RunProgress:
    """A bar with round, night and time left. Where stderr is no terminal, a line every few seconds."""

    def __init__(self, label: str = "", *, quiet: bool = False) -> None:
        console = Console(stderr=True)
        self._label, self.quiet = printable(label), quiet
        self._lines = not quiet and not (console.is_terminal or console.is_jupyter)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TextColumn("{task.fields[note]}", markup=False),
            console=console,
            disable=quiet or self._lines,
            transient=True,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task(self._label, total=None, note="")
        self._first: tuple[int, float] | None = None
        self._round, self._text, self._printed = 0, self._label, time.monotonic()

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def say(self, text: str) -> None:
        """A message that stays."""
        if not self.quiet:
            print(text, file=sys.stderr, flush=True)

    def begin(self, step: Step, night: int, done: int, total: int) -> None:
        self._round = step.number if step.kind == "round" else self._round
        left = ""
        if self._first is None:
            self._first = done + 1, 0.0
        elif not self._first[1]:
            self._first = done, time.monotonic()  # The first step also fits and compiles, so it says little.
        elif done > self._first[0]:
            pace = (time.monotonic() - self._first[1]) / (done - self._first[0])
            left = f", {timedelta(seconds=round(pace * (total - done)))} left"
        self._text = f"{self._label} round {self._round}, night {night}{left}".strip()
        self._bar.update(self._task, description=self._text, completed=done, total=total)
        self.note("")

    def note(self, line: str) -> None:
        self._bar.update(self._task, note=printable(line))
        if self._lines and time.monotonic() - self._printed > SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            self.say(": ".join(filter(None, [self._text, printable(line)])))
