"""The recommender on Kafka. One replica learns each night's weights, and the others load them."""

import asyncio
import time

from recloop_recommenders.protocol import Checkpointed
from recloop_schemas.events.blocks import Event
from recloop_schemas.events.types import Chunk, Questions, Seeds, Started
from recloop_services.recommender import RecommenderService
from recloop_services.runners.kafka.membership import Membership
from recloop_services.runners.kafka.process import SECONDS_PER_HEARTBEAT, Process, first_of
from recloop_services.runners.kafka.worker import Logic, ServiceWorker
from recloop_streams.kafka.models import KafkaCheckpoints


class RecommenderWorker(ServiceWorker):
    requests = "seeds"
    also_follows = ("models",)

    def __init__(self, process: Process, started: Started) -> None:
        super().__init__(process, started)
        loop = asyncio.get_running_loop()
        self._models = KafkaCheckpoints(
            lambda chunks: asyncio.run_coroutine_threadsafe(self.log.publish(chunks), loop).result()
        )

    def build(self) -> Logic:
        self._service = RecommenderService(self.state, self._models, self._note)
        self.first_wins = not self._service.pipeline.deterministic
        self._shares_weights = isinstance(self._service.pipeline.model, Checkpointed)
        return self._service

    async def run(self) -> None:
        async with self.log.reader("status") as status:
            self._membership = Membership(status)
            await first_of(self._membership.listen(), super().run())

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
        await self.process.beat()
        await self.process.work(self._service.retrain, request.night)
        await self.until(lambda: self._models.night >= request.night)
        self.process.training = None
        await self.process.work(self._adopt_first, request.night)

    def _is_to_train(self, night: int) -> bool:
        """The holder of the first partition trains, unless one who held it before is still at it."""
        informed = time.monotonic() > self._membership.since + 2 * SECONDS_PER_HEARTBEAT
        taken = any(heartbeat.training == night for heartbeat in self._membership.present())
        return informed and not taken and self.agent.holds_first_partition()

    def _adopt_first(self, night: int) -> None:
        """If two trained after all, and on hardware that disagrees, all go on with the first in the log."""
        if self._models.night == night and self._models.saved not in (None, self._models.checksum):
            self._service.pipeline.restore(self.state.dataset.catalogue, self._models.weights())

    def _note(self, line: str) -> None:
        self.process.note = line


async def serve(process: Process, started: Started) -> None:
    await RecommenderWorker(process, started).run()
