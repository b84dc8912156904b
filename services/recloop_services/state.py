"""What a service knows of its run: a fold over the events that it has followed."""

import numpy as np

from recloop_schemas.arrays import Int32s
from recloop_schemas.blocks import Block, Event, Series
from recloop_schemas.dataset import Dataset
from recloop_schemas.events import Closed, Exposure, Listens, Started
from recloop_schemas.history import dataset_from
from recloop_schemas.schedule import HISTORY, Schedule, Step
from recloop_services.simulated import SimulatedPlays
from recloop_streams.gathering import Gathering


class RunState:
    """Events may be followed in any order and any number of times."""

    dataset: Dataset
    """There once `has_history`."""

    def __init__(self, started: Started, dataset: Dataset | None = None) -> None:
        self.settings = started.settings
        self.schedule = Schedule(started)
        self.simulated = SimulatedPlays(started.listeners)
        self.exposure: Int32s = np.zeros(started.items, np.int32)
        """Per item, the playlists that held it in `exposure_round`."""
        self.exposure_round = 0
        self.closed: set[Step] = set()
        self._gathering = Gathering()
        self._history: dict[Series, list[Block]] = {}
        self._early_rounds: dict[int, list[Listens]] = {}
        if dataset is not None:
            self.dataset = dataset

    @property
    def has_history(self) -> bool:
        return hasattr(self, "dataset")

    def follow(self, event: Event) -> None:
        if isinstance(event, Closed):
            self.closed.add(Step.of(event))
        elif isinstance(event, Listens) and (listens := self._gathering.add(event)):
            self._early_rounds[event.number] = listens
            while self.simulated.rounds + 1 in self._early_rounds:
                self.simulated.add(Listens.join(self._early_rounds.pop(self.simulated.rounds + 1)))
        elif isinstance(event, Exposure) and (counts := self._gathering.add(event)):
            if event.number > self.exposure_round:
                self.exposure, self.exposure_round = Exposure.join(counts).playlists, event.number
        elif event.topic == "history" and not self.has_history and (blocks := self._gathering.add(event)):
            self._history[event.series] = blocks
            if len(self._history) == len(HISTORY):
                self.dataset = dataset_from(self._history)
                self._history.clear()

    def is_past(self, step: Step) -> bool:
        """Whether the log has moved beyond the step. A late copy of one of its requests must be dropped."""
        before = self.schedule.rounds_before(step)
        return step in self.closed or max(self.simulated.rounds, self.exposure_round) > before

    def is_ready(self, step: Step, *, listens: bool = False, exposure: bool = False) -> bool:
        """Whether the history has arrived and, if asked for, the listens or exposure of the rounds before."""
        before = self.schedule.rounds_before(step)
        return (
            self.has_history
            and (not listens or self.simulated.rounds >= before)
            and (not exposure or self.exposure_round >= before)
        )
