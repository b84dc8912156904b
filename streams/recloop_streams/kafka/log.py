"""One run's event log on a broker."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from itertools import groupby, islice
from typing import Any, Literal, Self

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from tenacity import AsyncRetrying, retry_if_result, stop_after_delay, wait_fixed

from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Event, Topic
from recloop_schemas.events.types import Started
from recloop_streams.kafka import codec, topics
from recloop_streams.kafka.connection import FIRST_CONTACT, Broker
from recloop_streams.kafka.reader import Reader

BLOCKS_AT_ONCE = 16


class KafkaLog:
    def __init__(self, broker: Broker, name: str, partitions: dict[Topic, int], producer: Any) -> None:
        self.broker, self.name, self._partitions, self._producer = broker, name, partitions, producer

    @classmethod
    @asynccontextmanager
    async def open(
        cls, broker: Broker, name: str, absent: Literal["create", "wait", "refuse"]
    ) -> AsyncIterator[Self]:
        """`absent` is what to do if the run's topics do not exist."""
        topics.check_name(name)
        await broker.reach(broker.timeout if absent == "wait" else FIRST_CONTACT)
        if absent == "create":
            await topics.create(broker, name)
        partitions: dict[Topic, int] | None = await AsyncRetrying(
            retry=retry_if_result(lambda found: found is None),
            stop=stop_after_delay({"create": broker.timeout, "wait": math.inf, "refuse": 0}[absent]),
            wait=wait_fixed(0.5 if absent == "wait" else 0.05),
            retry_error_callback=lambda _: None,
        )(topics.partitions, broker, name)
        if partitions is None:
            raise InputError(f"the broker at {broker.address} has no run named {name}")
        # Not idempotent: readers drop copies anyway, and an idempotent producer can stick after an outage.
        producer = AIOKafkaProducer(
            **await broker.client_options(), acks="all", max_request_size=codec.MAX_RECORD_BYTES
        )
        async with _connected(broker, producer):
            yield cls(broker, name, partitions, producer)

    def topic(self, topic: Topic) -> str:
        return topics.qualified(self.name, topic)

    async def publish(self, events: Iterable[Event], *, first_wins: bool = False) -> None:
        """Returns when the broker has them all. It has each series before it is sent the next."""

        async def send(event: Event) -> None:
            encoded = codec.encode(event, first_wins=first_wins)._asdict()
            partition = event.block % self._partitions[event.topic]
            await self.broker.ask(
                lambda: self._producer.send_and_wait(self.topic(event.topic), partition=partition, **encoded)
            )

        for _, series in groupby(events, lambda event: event.series):
            waiting = iter(series)
            while batch := list(islice(waiting, BLOCKS_AT_ONCE)):
                await asyncio.gather(*map(send, batch))

    async def sizes(self) -> dict[Topic, int]:
        """How many records each topic of the log has had."""
        async with self.reader(*topics.LOG) as reader:
            ends = await reader.ends()
        return {
            topic: sum(end for part, end in ends.items() if part.topic == self.topic(topic))
            for topic in topics.LOG
        }

    @asynccontextmanager
    async def reader(self, *wanted: Topic) -> AsyncIterator[Reader]:
        """Reads the topics from their start, except for `status`, where only what is new matters."""
        consumer = AIOKafkaConsumer(
            **await self.broker.client_options(),
            enable_auto_commit=False,
            auto_offset_reset="none",
            max_partition_fetch_bytes=codec.MAX_RECORD_BYTES,
        )
        positions = {TopicPartition(self.topic(t), n): 0 for t in wanted for n in range(self._partitions[t])}
        async with _connected(self.broker, consumer):
            if "status" in wanted:
                status = [TopicPartition(self.topic("status"), 0)]
                positions |= await self.broker.ask(lambda: consumer.end_offsets(status))
            consumer.assign(list(positions))
            for partition, offset in positions.items():
                consumer.seek(partition, offset)
            yield Reader(self.broker, consumer, positions)

    async def read(self, *wanted: Topic) -> list[Event]:
        """All that the topics hold now."""
        async with self.reader(*wanted) as reader:
            return [event async for batch in reader.backlog() for event in batch]

    async def started(self, *, wait: bool = False) -> Started:
        async with self.reader("control") as reader:
            async for batch in reader.stream() if wait else reader.backlog():
                for event in batch:
                    if isinstance(event, Started):
                        return event
        raise InputError(f"the run named {self.name} on {self.broker.address} has not started")


@asynccontextmanager
async def _connected(broker: Broker, client: Any) -> AsyncIterator[None]:
    try:
        async with broker.asked():
            await client.start()
        yield
    finally:
        # Closing waits for what is unsent, which a broker that is gone will never take. A consumer that is
        # between two tries raises CancelledError, which must not pass for our own.
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(client.stop(), return_exceptions=True), 2)
