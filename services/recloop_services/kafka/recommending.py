"""The recommender on Kafka. One replica learns each night's weights, and the others load them."""

import asyncio
import time

from recloop_recommenders.protocol import Checkpointed
from recloop_schemas.blocks import Event
from recloop_schemas.events import Chunk, Questions, Seeds, Started
from recloop_services.kafka.process import SECONDS_PER_PULSE, Process, first_of
from recloop_services.kafka.roster import Roster
from recloop_services.kafka.workers import Logic, Worker
from recloop_streams.kafka.models import KafkaCheckpoints


class RecommenderWorker(Worker):
    requests = "seeds"
    also_follows = ("models",)

    def __init__(self, process: Process, started: Started) -> None:
        super().__init__(process, started)
        loop = asyncio.get_running_loop()
        self._models = KafkaCheckpoints(
            lambda chunks: asyncio.run_coroutine_threadsafe(self.log.publish(chunks), loop).result()
        )

    def build(self) -> Logic:
        from recloop_services.recommender import RecommenderService

        self._service = RecommenderService(self.state, self._models, self._note)
        self.first_wins = not getattr(self._service.model, "deterministic", True)
        self._shares_weights = isinstance(self._service.model, Checkpointed)
        return self._service

    async def run(self) -> None:
        async with self.log.reader("status") as status:
            self._roster = Roster(status)
            await first_of(self._roster.listen(), super().run())

    def follow(self, event: Event) -> None:
        if isinstance(event, Chunk):
            self._models.follow(event)
        else:
            super().follow(event)

    def is_past(self, request: Seeds | Questions) -> bool:
        return super().is_past(request) or request.night < self._models.night

    async def prepare(self, request: Seeds | Questions) -> None:
        def settled() -> bool:
            return self.is_past(request) or self._models.night >= request.night

        if not self._shares_weights:
            return
        await self.until(lambda: settled() or self._is_to_train(request.night))
        if settled():
            return
        self.process.training = request.night
        await self.process.pulse()
        await self.process.work(self._service.retrain, request.night)
        await self.until(lambda: self._models.night >= request.night)
        self.process.training = None
        await self.process.work(self._adopt_first, request.night)

    def _is_to_train(self, night: int) -> bool:
        """The holder of the first partition trains, unless one who held it before is still at it."""
        informed = time.monotonic() > self._roster.since + 2 * SECONDS_PER_PULSE
        taken = any(pulse.training == night for pulse in self._roster.present())
        return informed and not taken and self.agent.holds_first_partition()

    def _adopt_first(self, night: int) -> None:
        """If two trained after all, and on hardware that disagrees, all go on with the first in the log."""
        if self._models.night == night and self._models.saved not in (None, self._models.checksum):
            assert isinstance(self._service.model, Checkpointed)
            self._service.model.restore(self.state.dataset.catalogue, self._models.weights())

    def _note(self, line: str) -> None:
        self.process.note = line
