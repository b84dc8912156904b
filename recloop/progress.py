"""Shows how a run is going, on stderr."""

import sys
import time
from datetime import timedelta
from itertools import pairwise
from statistics import median_low
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from recloop_schemas.events.schedule import Step
from recloop_schemas.text import printable

SECONDS_BETWEEN_LINES = 10


class Pace:
    """Time left, by whole days: most of the work falls in the night, and nights grow with the log."""

    def __init__(self) -> None:
        self._mornings: list[tuple[int, float]] = []  # (steps done, time)
        self._measured = True

    @property
    def knows_growth(self) -> bool:
        """Until two days have passed, the time left is as if the nights did not grow."""
        return len(self._mornings) > 2

    def seconds_left(self, step: Step, done: int, total: int, now: float) -> float | None:
        if step.kind == "round" and self._measured:
            self._mornings.append((done, now))
        self._measured = step.kind != "round"
        if not self._mornings:
            return None
        last_done, last_time = self._mornings[-1]
        paces = [(end - start) / (b - a) for (a, start), (b, end) in pairwise(self._mornings)]
        if not paces:
            long_day = done > last_done and now - last_time > SECONDS_BETWEEN_LINES
            return (now - last_time) / (done - last_done) * (total - done) if long_day else None
        day = last_done - self._mornings[-2][0]
        # By medians, since an outage or a sleeping laptop can make any one day very long.
        growth = max(0, median_low([later - earlier for earlier, later in pairwise(paces)] or [0]))
        pace = median_low(own + growth * ago for ago, own in enumerate(reversed(paces[-3:])))
        steps = total - last_done
        return max(0, steps * (pace + growth * (steps / day + 1) / 2) - (now - last_time))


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
        self._pace = Pace()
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
        seconds = self._pace.seconds_left(step, done, total, time.monotonic())
        bound = "" if self._pace.knows_growth else "at least "
        left = "" if seconds is None else f", {bound}{timedelta(seconds=round(seconds))} left"
        self._text = f"{self._label} round {self._round}, night {night}{left}".strip()
        self._bar.update(self._task, description=self._text, completed=done, total=total)
        self.note("")

    def note(self, line: str) -> None:
        self._bar.update(self._task, note=printable(line))
        if self._lines and time.monotonic() - self._printed > SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            self.say(": ".join(filter(None, [self._text, printable(line)])))
