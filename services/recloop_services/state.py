"""What a service knows of its run: a fold over the events that it has followed."""

import numpy as np

from recloop_recommenders.context import Past
from recloop_schemas.data.arrays import Int32s, read_only
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.events.blocks import Block, Event, Series
from recloop_schemas.events.history import dataset_from
from recloop_schemas.events.schedule import HISTORY, Schedule, Step
from recloop_schemas.events.types import Closed, Exposure, Listens, Started
from recloop_services.simulated_plays import SimulatedPlays
from recloop_streams.block_assembler import BlockAssembler


class RunState:
    """Events may be followed in any order and any number of times."""

    dataset: Dataset
    """There once `has_history`."""

    def __init__(self, started: Started, dataset: Dataset | None = None) -> None:
        self.settings = started.settings
        self.schedule = Schedule(started)
        self.simulated = SimulatedPlays(started.listeners)
        self.exposure: Int32s = read_only(np.zeros(started.items, np.int32))
        """Per item, the playlists that held it in `exposure_round`."""
        self.exposure_round = 0
        self.closed: set[Step] = set()
        self._assembler = BlockAssembler()
        self._history: dict[Series, list[Block]] = {}
        self._early_rounds: dict[int, list[Listens]] = {}
        if dataset is not None:
            self.dataset = dataset

    @property
    def has_history(self) -> bool:
        return hasattr(self, "dataset")

    @property
    def past(self) -> Past:
        """What rerankers and choice models may know of it."""

        def played(listeners: Int32s) -> Int32s:
            return self.simulated.by_listener.of(listeners)

        return Past(
            self.dataset.catalogue, self.dataset.train.plays, self.simulated.rounds, played, self.exposure
        )

    def follow(self, event: Event) -> None:
        if isinstance(event, Closed):
            self.closed.add(Step.of(event))
        elif isinstance(event, Listens) and (listens := self._assembler.add(event)):
            self._early_rounds[event.number] = listens
            while self.simulated.rounds + 1 in self._early_rounds:
                self.simulated.add(Listens.join(self._early_rounds.pop(self.simulated.rounds + 1)))
        elif isinstance(event, Exposure) and (counts := self._assembler.add(event)):
            if event.number > self.exposure_round:
                self.exposure, self.exposure_round = read_only(Exposure.join(counts).playlists), event.number
        elif event.topic == "history" and not self.has_history and (blocks := self._assembler.add(event)):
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
