"""What a service knows of its run: a fold over the events that it has followed."""

from functools import cached_property

import numpy as np

from recloop_listeners.taste.building import build_taste
from recloop_listeners.taste.protocol import Taste
from recloop_recommenders.context import Past
from recloop_schemas.data.arrays import Int32s, Spans, read_only
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.events.blocks import Block, Event, Series
from recloop_schemas.events.history import dataset_from
from recloop_schemas.events.schedule import HISTORY, Schedule, Step
from recloop_schemas.events.types import Closed, Exposure, Listens, Started
from recloop_services.real_log import RealLog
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
        self.total_exposure = np.zeros(started.items, np.int64)
        self.exposure_round = 0
        self.closed: set[Step] = set()
        self._assembler = BlockAssembler()
        self._history: dict[Series, list[Block]] = {}
        self._early_rounds: dict[int, list[Listens]] = {}
        self._early_exposure: dict[int, Int32s] = {}
        if dataset is not None:
            self.dataset = dataset

    @property
    def has_history(self) -> bool:
        return hasattr(self, "dataset")

    @cached_property
    def real(self) -> RealLog:
        return RealLog(self.dataset, self.settings)

    @cached_property
    def taste(self) -> Taste | None:
        """Fitted. It may be a plug-in, so only the seeder and the listener ask for it."""
        if not (report := self.schedule.started.taste):
            return None
        taste = build_taste(self.settings.taste, report.parameters)
        taste.fit(self.real.for_taste(dated=self.schedule.started.reading.dated))
        return taste

    def past(self, now: int) -> Past:
        """What rerankers and choice models may know in round `now`, or just after it."""

        def played(people: Int32s) -> Spans:
            return self.simulated.by_person(self.real.people.of_listeners).of(people)

        exposures = self.exposure, self.total_exposure
        return Past(
            self.dataset.catalogue, self.real.histories, self.simulated.rounds, played, *exposures, now
        )

    def taste_past(self, number: int) -> Past:
        """What a listener's own music in this round goes by. That of round 1 is asked for again in probes."""
        if number > 1 and self.settings.taste_follows:
            return self.past(number)
        return Past(self.dataset.catalogue, self.real.histories, now=number)

    def follow(self, event: Event) -> None:
        if isinstance(event, Closed):
            self.closed.add(Step.of(event))
        elif isinstance(event, Listens) and (listens := self._assembler.add(event)):
            self._early_rounds[event.number] = listens
            while self.simulated.rounds + 1 in self._early_rounds:
                self.simulated.add(Listens.join(self._early_rounds.pop(self.simulated.rounds + 1)))
        elif isinstance(event, Exposure) and (counts := self._assembler.add(event)):
            self._early_exposure[event.number] = read_only(Exposure.join(counts).playlists)
            while self.exposure_round + 1 in self._early_exposure:
                self.exposure_round += 1
                self.exposure = self._early_exposure.pop(self.exposure_round)
                self.total_exposure = self.total_exposure + self.exposure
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
