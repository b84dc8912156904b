"""Seeder, recommender and listener as Faust agents. Replicas share the requests; each follows all state."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any, ClassVar, Protocol

from recloop_schemas.blocks import Event, Series, Topic
from recloop_schemas.events import Opened, Recommendations, Started
from recloop_schemas.schedule import Step
from recloop_services.kafka.process import Process, first_of
from recloop_services.state import RunState
from recloop_streams.kafka import codec, topics
from recloop_streams.kafka.agent import Agent
from recloop_streams.kafka.reader import Reader


class Logic(Protocol):
    follows: tuple[Topic, ...]

    def is_ready(self, request: Any) -> bool: ...

    def handle(self, request: Any) -> Event: ...


class Worker:
    """Subclasses import their logic when they build it, so that each process loads only its own."""

    requests: ClassVar[Topic]
    first_wins = False
    also_follows: tuple[Topic, ...] = ()

    def __init__(self, process: Process, started: Started) -> None:
        self.process, self.log, self.state = process, process.log, RunState(started)
        group = topics.qualified(self.log.name, process.service)
        self.agent = Agent(self.log.broker, group, self.log.topic(self.requests), self._answer)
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


class SeederWorker(Worker):
    requests = "control"

    def build(self) -> Logic:
        from recloop_services.seeder import Seeder

        return Seeder(self.state)

    async def request(self, record: codec.Record) -> Event | None:
        return event if isinstance(event := codec.decode(record), Opened) else None


class ListenerWorker(Worker):
    requests = "recommendations"

    def __init__(self, process: Process, started: Started) -> None:
        super().__init__(process, started)
        self._playlists: Reader | None = None
        self._first: dict[tuple[Series, int], Event] = {}

    def build(self) -> Logic:
        from recloop_services.listener import Listener

        return Listener(self.state)

    async def request(self, record: codec.Record) -> Event | None:
        event = codec.decode(record)
        if not isinstance(event, Recommendations) or event.kind != "round":
            return None
        return await self._first_copy(event) if codec.first_wins(record) else event

    async def _first_copy(self, copy: Event) -> Event | None:
        """The playlists that count, which may lie before the point at which this replica took over."""
        while copy.identity not in self._first and not self.is_past(copy):
            self._playlists = self._playlists or await self.resources.enter_async_context(
                self.log.reader(self.requests)
            )
            arrived = {event.identity: event for event in await self._playlists.poll()}
            self._first = {
                key: event for key, event in (self._first | arrived).items() if not self.is_past(event)
            }
        return self._first.get(copy.identity)
