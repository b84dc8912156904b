"""The coordinator opens one step at a time, and closes it when its set of blocks is complete."""

import numpy as np
import pyarrow as pa

from recloop_schemas.data.arrays import Int64s
from recloop_schemas.events.blocks import Event
from recloop_schemas.events.history import cut
from recloop_schemas.events.schedule import Schedule, Step
from recloop_schemas.events.types import Closed, Exposure, Goal, Opened, Recommendations, Started
from recloop_schemas.settings.run import MAX_ROUNDS


class Coordinator:
    """Holds nothing but what it has followed, so a new one carries on where the last stopped."""

    def __init__(self, started: Started) -> None:
        self.schedule = Schedule(started)
        self.goal: int | None = None
        self._closed: set[Step] = set()
        self._opened: set[Step] = set()
        self._arrived: dict[Step, set[tuple[str, int]]] = {}
        self._exposure: dict[Step, Int64s] = {}
        self._later = self.schedule.steps(MAX_ROUNDS)
        self._first_open = next(self._later, None)

    @property
    def step(self) -> Step | None:
        """The first step that is not closed; None before a goal is known and once it is reached."""
        while self._first_open in self._closed:
            self._first_open = next(self._later, None)
        step, goal = self._first_open, self.goal
        return step if step and goal is not None and self.schedule.is_due(step, goal) else None

    @property
    def finished(self) -> bool:
        return self.goal is not None and self.step is None

    def follow(self, event: Event) -> None:
        if isinstance(event, Goal):
            self.goal = max(event.number, self.goal or 0)
        elif isinstance(event, Closed):
            self._forget(Step.of(event))
        elif event.topic in ("recommendations", "listens") and (step := Step.of(event)) not in self._closed:
            arrived = self._arrived.setdefault(step, set())
            if (event.name, event.block) not in arrived:
                arrived.add((event.name, event.block))
                if isinstance(event, Recommendations) and self._counts_exposure(step):
                    counts = self._exposure.setdefault(step, np.zeros(self.schedule.started.items, np.int64))
                    np.add.at(counts, event.playlist.values, 1)

    def advance(self) -> list[Event]:
        """The events now due, to be published in this order: what closes a step, then what opens the next."""
        events: list[Event] = []
        while (step := self.step) and not self.missing():
            if self._counts_exposure(step):
                counts = self._exposure[step]
                table = pa.table({"item": np.arange(len(counts)), "playlists": counts})
                events += cut(Exposure, {"number": step.number}, table)
            events.append(Closed(kind=step.kind, number=step.number))
            self._forget(step)
        if step and step not in self._opened:
            self._opened.add(step)
            events += self.missing()
        return events

    def missing(self) -> list[Opened]:
        """A request for each block of the open step that has not been answered in full."""
        if (step := self.step) is None:
            return []
        arrived, blocks = self._arrived.get(step, set()), self.schedule.blocks(step)
        awaited = [
            s.name for s in self.schedule.series(step) if s.name in ("recommendations", "answers", "listens")
        ]
        return [
            Opened(kind=step.kind, number=step.number, block=block, blocks=blocks)
            for block in range(blocks)
            if any((name, block) not in arrived for name in awaited)
        ]

    def _counts_exposure(self, step: Step) -> bool:
        return step.kind == "round" and self.schedule.publishes_exposure

    def _forget(self, step: Step) -> None:
        self._closed.add(step)
        self._arrived.pop(step, None)
        self._exposure.pop(step, None)
