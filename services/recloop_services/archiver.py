"""The archiver turns the events of every topic into the run's folder."""

from collections.abc import Iterable
from typing import Any

from recloop_schemas.events.blocks import Block, Event, Series
from recloop_schemas.events.schedule import HISTORY, Schedule, Step
from recloop_schemas.events.types import Goal, Started
from recloop_schemas.settings.run import MAX_ROUNDS
from recloop_streams.block_assembler import BlockAssembler
from recloop_streams.folder import RunFolder, holds_run
from recloop_streams.writer import FolderWriter


class Archiver:
    """Stores each step, in order, once all of it has arrived. What the folder has already is skipped.

    The writer's folder must hold this run, or have been reserved for it.
    """

    def __init__(self, started: Started, writer: FolderWriter, *, keeps_goal: bool = False) -> None:
        """With `keeps_goal` it stops at the folder's own goal, even if the log on Kafka goes further."""
        self._started, self._writer, self._keeps_goal = started, writer, keeps_goal
        self._schedule = Schedule(started)
        self._assembler = BlockAssembler()
        self._whole: dict[Series, list[Any]] = {}
        self._has_start = holds_run(writer.path)
        folder = RunFolder(writer.path) if self._has_start else None
        self.goal = folder.goal if folder else None
        self.stored: list[Step] = folder.closed() if folder else []
        self._skipped = {series for step in self.stored for series in self._schedule.series(step)}
        self._skipped |= set(HISTORY if folder else ())
        steps, stored = self._schedule.steps(self.goal or 0 if keeps_goal else MAX_ROUNDS), set(self.stored)
        self._steps = (step for step in steps if step not in stored)
        self._next = next(self._steps, None)

    @property
    def finished(self) -> bool:
        return self.goal is not None and not (self._next and self._schedule.is_due(self._next, self.goal))

    def follow(self, event: Event) -> None:
        if (
            isinstance(event, Goal)
            and not self._keeps_goal
            and (self.goal is None or event.number > self.goal)
        ):
            self.goal = event.number
            if self._has_start:
                self._writer.add_goal(event)
        elif (
            isinstance(event, Block)
            and self._next
            and event.topic != "models"
            and event.series not in self._skipped
        ):
            if not (blocks := self._assembler.add(event)):
                return
            self._whole[event.series] = blocks
        self._store()

    def _store(self) -> None:
        if not self._has_start and self.goal is not None and (history := self._take(HISTORY)):
            self._writer.start(self._started, Goal(number=self.goal), history)
            self._has_start = True
        while self._has_start and self._next and (series := self._take(self._schedule.series(self._next))):
            self._writer.close_step(self._next, self.goal or 0, series)
            self.stored.append(self._next)
            self._next = next(self._steps, None)

    def _take(self, wanted: Iterable[Series]) -> list[list[Block]]:
        wanted = list(wanted)
        return [self._whole.pop(series) for series in wanted] if self._whole.keys() >= set(wanted) else []
