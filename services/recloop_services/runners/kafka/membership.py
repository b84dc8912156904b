"""Who is there and what they are doing, by their heartbeats."""

import time
from typing import NoReturn, get_args

from recloop_schemas.events.blocks import Event
from recloop_schemas.events.types import Heartbeat, Service
from recloop_services.runners.kafka.process import SECONDS_PER_HEARTBEAT
from recloop_streams.health import Health, ServiceHealth
from recloop_streams.kafka.reader import Reader

GONE_AFTER = 6 * SECONDS_PER_HEARTBEAT


class Membership:
    """Times are our own clock's, when a heartbeat arrives, so other machines' clocks do not matter."""

    def __init__(self, status: Reader) -> None:
        self._status = status
        self.since = time.monotonic()
        """From when a process that is there would have been heard."""
        self.heard: dict[Service, float] = {}
        self.failure: Heartbeat | None = None
        self._latest: dict[str, tuple[float, Heartbeat]] = {}

    async def poll(self, seconds: float) -> None:
        self._hear(await self._status.poll(seconds))

    async def catch_up(self) -> None:
        async for heartbeats in self._status.backlog():
            self._hear(heartbeats)

    async def listen(self) -> NoReturn:
        while True:
            await self.poll(SECONDS_PER_HEARTBEAT)

    def present(self) -> list[Heartbeat]:
        """The latest heartbeat of each process that is still there."""
        return [heartbeat for at, heartbeat in self._latest.values() if time.monotonic() < at + GONE_AFTER]

    def health(self) -> Health:
        def of(service: Service) -> ServiceHealth:
            own = [heartbeat for heartbeat in self.present() if heartbeat.kind == service]
            return ServiceHealth(
                service=service,
                replicas=len(own),
                busy=any(heartbeat.busy for heartbeat in own),
                silent_seconds=time.monotonic() - self.heard[service] if service in self.heard else None,
                note=next((heartbeat.note for heartbeat in own if heartbeat.note), ""),
            )

        return Health(services=list(map(of, get_args(Service))))

    def _hear(self, heartbeats: list[Event]) -> None:
        if heartbeats and self.heard and not self.present():
            self.since = time.monotonic()  # When all fall silent at once, the broker was the cause.
        for heartbeat in heartbeats:
            assert isinstance(heartbeat, Heartbeat)
            self.heard[heartbeat.kind] = time.monotonic()
            self._latest[heartbeat.replica] = time.monotonic(), heartbeat
            if heartbeat.failure and not self.failure:
                self.failure = heartbeat
