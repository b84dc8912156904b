"""Seeder, recommender and listener as Faust agents. Replicas share the requests; each follows all state."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any, ClassVar, Protocol

from recloop_schemas.events.blocks import Event, Topic
from recloop_schemas.events.schedule import Step
from recloop_schemas.events.types import Started
from recloop_services.runners.kafka.process import Process, first_of
from recloop_services.state import RunState
from recloop_streams.kafka import codec, topics
from recloop_streams.kafka.agent import Agent


class Logic(Protocol):
    follows: tuple[Topic, ...]

    def is_ready(self, request: Any) -> bool: ...

    def handle(self, request: Any) -> Event: ...


class ServiceWorker:
    """One replica of a service."""

    requests: ClassVar[Topic]
    first_wins = False
    also_follows: tuple[Topic, ...] = ()

    def __init__(self, process: Process, started: Started) -> None:
        self.process, self.log, self.state = process, process.log, RunState(started)
        self.resources = AsyncExitStack()
        self._changed = asyncio.Event()

    def build(self) -> Logic:
        raise NotImplementedError

    async def request(self, record: codec.Record) -> Event | None:
        """What the record asks of this service, if anything."""
        return codec.decode(record)

    async def prepare(self, request: Any) -> None:
        """Called when the state is ready for the request."""

    def follow(self, event: Event) -> None:
        self.state.follow(event)

    def is_past(self, request: Any) -> bool:
        return self.state.is_past(Step.of(request))

    async def run(self) -> None:
        self.logic = await self.process.work(self.build)
        async with self.resources, self.log.reader(*self.logic.follows, *self.also_follows) as reader:
            # A replica takes no partitions from the others until it can tell which requests are past.
            await self._follow(reader.backlog())
            group = topics.qualified(self.log.name, self.process.service)
            self.agent = Agent(self.log.broker, group, self.log.topic(self.requests), self._answer)
            await first_of(self._follow(reader.stream()), self.agent.run())

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(0.2):
                    await self._changed.wait()

    async def _answer(self, record: codec.Record) -> None:
        """The record is acknowledged when this returns, so the answer is published first."""
        if (request := await self.request(record)) is None:
            return
        await self.until(lambda: self.is_past(request) or self.logic.is_ready(request))
        await self.prepare(request)
        # Asked on the logic's thread, where nothing can be followed between the question and the answer.
        if answer := await self.process.work(
            lambda: None if self.is_past(request) else self.logic.handle(request)
        ):
            await self.log.publish([answer], first_wins=self.first_wins)

    async def _follow(self, batches: AsyncIterator[list[Event]]) -> None:
        async for events in batches:
            await self.process.deliver(events, self.follow)
            self._changed.set()
