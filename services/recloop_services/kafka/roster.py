"""Who is there and what they are doing, by their pulses."""

import time
from typing import NoReturn

from recloop_schemas.blocks import Event
from recloop_schemas.events import Pulse, Service
from recloop_services.kafka.process import SECONDS_PER_PULSE
from recloop_streams.kafka.reader import Reader

GONE_AFTER = 6 * SECONDS_PER_PULSE


class Roster:
    """Times are our own clock's, when a pulse arrives, so other machines' clocks do not matter."""

    def __init__(self, status: Reader) -> None:
        self._status = status
        self.since = time.monotonic()
        self.heard: dict[Service, float] = {}
        self.failure: Pulse | None = None
        self._latest: dict[str, tuple[float, Pulse]] = {}

    async def poll(self, seconds: float) -> None:
        self._hear(await self._status.poll(seconds))

    async def catch_up(self) -> None:
        async for pulses in self._status.backlog():
            self._hear(pulses)

    async def listen(self) -> NoReturn:
        while True:
            await self.poll(SECONDS_PER_PULSE)

    def present(self) -> list[Pulse]:
        """The latest pulse of each process that is still there."""
        return [pulse for at, pulse in self._latest.values() if time.monotonic() < at + GONE_AFTER]

    def _hear(self, pulses: list[Event]) -> None:
        for pulse in pulses:
            assert isinstance(pulse, Pulse)
            self.heard[pulse.kind] = time.monotonic()
            self._latest[pulse.replica] = time.monotonic(), pulse
            if pulse.failure and not self.failure:
                self.failure = pulse
