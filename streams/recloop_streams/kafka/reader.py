"""Reading whole topics, outside any consumer group."""

import time
from collections.abc import AsyncIterator
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from recloop_schemas.errors import DamagedLogError
from recloop_schemas.events.blocks import Event, Series
from recloop_streams.kafka import codec
from recloop_streams.kafka.connection import Broker

SECONDS_BETWEEN_CHECKS = 5


class Copies:
    """Delivery is at least once, and this makes the effect once.

    Copies of an event share a partition, so every reader agrees on which came first.
    """

    def __init__(self) -> None:
        self._seen: dict[tuple[Series, int], tuple[str, bool]] = {}

    def is_first(self, event: Event, record: codec.Record) -> bool:
        """False for a later copy. One that differs, and has no licence to, stops the run."""
        fingerprint, may_differ = event.fingerprint(), codec.first_wins(record)
        if (first := self._seen.get(event.identity)) is None:
            self._seen[event.identity] = fingerprint, may_differ
            return True
        if fingerprint != first[0] and not (may_differ or first[1]):
            raise DamagedLogError(
                f"block {event.block} of the {event.series} came twice with different contents, "
                f"the second time as {codec.place(record)}; "
                "a model that does not repeat itself must declare deterministic = False"
            )
        return False


class Reader:
    """Gives each event once: in order within a partition, and in no order across them."""

    def __init__(self, broker: Broker, consumer: Any, positions: dict[TopicPartition, int]) -> None:
        self._broker, self._consumer, self._positions = broker, consumer, positions
        self._copies = Copies()
        self._answered = time.monotonic()

    async def poll(self, seconds: float = 0.5) -> list[Event]:
        """What has arrived, as soon as there is any or after `seconds`."""
        async with self._broker.asked():
            try:
                batches = await self._consumer.getmany(timeout_ms=int(seconds * 1000))
            except OffsetOutOfRangeError as error:
                raise DamagedLogError(
                    f"the broker has lost records of {next(iter(error.args[0])).topic}; "
                    "resume with a new --name"
                ) from None
        if not batches and time.monotonic() > self._answered + SECONDS_BETWEEN_CHECKS:
            await self.ends()  # A broker that is gone looks just like one with nothing to say.
        events = []
        for partition, records in batches.items():
            self._answered, self._positions[partition] = time.monotonic(), records[-1].offset + 1
            for record in records:
                event = codec.decode(record)
                # Heartbeats repeat by design, and `Models` tells its chunks apart by their checksum.
                if event.topic in ("status", "models") or self._copies.is_first(event, record):
                    events.append(event)
        return events

    async def backlog(self) -> AsyncIterator[list[Event]]:
        """Everything up to where the topics end now, in batches."""
        ends = await self.ends()
        while any(self._positions[partition] < end for partition, end in ends.items()):
            yield await self.poll()

    async def stream(self) -> AsyncIterator[list[Event]]:
        """Batches for ever, with an empty one whenever nothing comes."""
        while True:
            yield await self.poll()

    async def ends(self) -> dict[TopicPartition, int]:
        ends: dict[TopicPartition, int] = await self._broker.ask(
            lambda: self._consumer.end_offsets(list(self._positions))
        )
        self._answered = time.monotonic()
        return ends
