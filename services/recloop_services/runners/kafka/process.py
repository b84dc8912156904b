"""What every service's process has: a thread for its logic, and a heartbeat."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn, TypeVar

from recloop_schemas.errors import RecloopError
from recloop_schemas.events.blocks import Event
from recloop_schemas.events.types import Heartbeat, Service
from recloop_streams.kafka.log import KafkaLog

SECONDS_PER_HEARTBEAT = 1

T = TypeVar("T")


class Process:
    def __init__(self, service: Service, log: KafkaLog) -> None:
        self.service, self.log, self.replica = service, log, secrets.token_hex(4)
        self.training: int | None = None
        self.note = ""
        self._thread = ThreadPoolExecutor(1, service)
        self._working = self._worked = False

    async def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """The logic has one thread. It is not the event loop's, which must keep the heartbeat going."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    async def work(self, function: Callable[..., T], *arguments: Any) -> T:
        """`call`, for work that the coordinator should wait for, however long it takes."""
        self._working = self._worked = True
        try:
            return await self.call(function, *arguments)
        finally:
            self._working, self.note = False, ""

    async def deliver(self, events: Sequence[Event], follow: Callable[[Event], None]) -> None:
        if events:
            await self.call(list, map(follow, events))

    async def beat(self) -> None:
        busy, self._worked = self._worked, self._working
        heartbeat = Heartbeat(
            kind=self.service, replica=self.replica, busy=busy, training=self.training, note=self.note
        )
        await self.log.publish([heartbeat])

    async def keep_beating(self) -> NoReturn:
        while True:
            await self.beat()
            await asyncio.sleep(SECONDS_PER_HEARTBEAT)

    async def stop_run(self, error: RecloopError) -> None:
        last = Heartbeat(
            kind=self.service, replica=self.replica, failure=str(error), exit_code=error.exit_code
        )
        await self.log.publish([last])


async def first_of(*jobs: Coroutine[Any, Any, object]) -> None:
    """Run the jobs until one ends or fails, and cancel the others."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
