"""The Faust adapter: a consumer group that hands each record to one replica, at least once.

Faust's defaults lose records and can leave a live process idle. Each setting here closes one such hole.
"""

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NoReturn

import faust

from recloop_streams.kafka.codec import MAX_RECORD_BYTES, Record
from recloop_streams.kafka.connection import Broker, BrokerError

SESSION_TIMEOUT = 6
"""Seconds after which the group gives a silent replica's partitions to the others."""
REBALANCE_TIMEOUT = 15


class Agent:
    def __init__(
        self, broker: Broker, group: str, topic: str, handle: Callable[[Record], Awaitable[None]]
    ) -> None:
        self._broker, self._topic = broker, topic
        self._failure: Exception | None = None
        self.app = faust.App(
            group,
            broker=[f"kafka://{server}" for server in broker.answering.split(",")],
            broker_credentials=_credentials(broker.security),
            env_prefix="RECLOOP_FAUST",  # Otherwise a stray BROKER_URL would win over `broker`.
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            store="memory://",
            datadir=tempfile.gettempdir(),
            tabledir=tempfile.gettempdir(),
            # A rebalance must not wait for a night's training, nor the group give up on one.
            stream_wait_empty=False,
            broker_max_poll_interval=20 * 86400,
            stream_processing_timeout=20 * 86400,
            stream_recovery_delay=0,
            # Faust sleeps for a second whenever its buffer fills, so it holds a whole step of a usual run.
            stream_buffer_maxsize=256,
            broker_max_poll_records=64,
            broker_session_timeout=SESSION_TIMEOUT,
            broker_rebalance_timeout=REBALANCE_TIMEOUT,
            broker_request_timeout=REBALANCE_TIMEOUT + 5,
            broker_heartbeat_interval=1,
            broker_commit_interval=1,
            consumer_max_fetch_size=MAX_RECORD_BYTES,
        )

        async def agent(stream: Any) -> None:
            async for event in stream.noack().events():
                try:
                    await handle(event.message)
                except Exception as error:
                    # Faust would restart the agent, and the next record's ack would commit this one too.
                    self._failure = error
                    await asyncio.Future()
                await stream.ack(event)

        self.app.agent(self.app.topic(topic), name=group)(agent)

    def holds_first_partition(self) -> bool:
        """True for one replica of the group at a time."""
        return not self.app.rebalancing and (self._topic, 0) in self.app.consumer.assignment()

    async def run(self) -> NoReturn:
        """Until it is cancelled or something fails."""
        try:
            async with self._broker.asked():
                await self.app.start()
            await self._watch()
        finally:
            # Leaving the group frees our partitions now, and not after the session's timeout.
            with suppress(Exception):
                await asyncio.wait_for(self.app.consumer._thread.call_thread(self._group.close), 2)

    @property
    def _group(self) -> Any:
        """aiokafka's membership of the group. It is private, one reason why the versions are pinned."""
        return self.app.consumer._thread._consumer._coordinator

    async def _watch(self) -> NoReturn:
        settled = time.monotonic()
        while True:
            await asyncio.sleep(0.2)
            if self._failure:
                raise self._failure
            # aiokafka parks an error of the group until it is asked for, and Faust never asks.
            if error := self.app.crash_reason or self._group._pending_exception:
                raise BrokerError(f"the consumer group {self.app.conf.id} failed: {error!r}")
            # Its fetcher ends without a word if a rebalance finds it between two tries.
            if self.app.consumer._thread._consumer._fetcher._fetch_task.done():
                raise BrokerError(f"the consumer group {self.app.conf.id} no longer fetches")
            if not self.app.rebalancing:
                settled = time.monotonic()
            elif time.monotonic() > settled + 2 * REBALANCE_TIMEOUT + SESSION_TIMEOUT:
                raise BrokerError(f"the consumer group {self.app.conf.id} does not settle")


def _credentials(security: dict[str, Any]) -> Any:
    context = security.get("ssl_context")
    if "sasl_mechanism" not in security:
        return faust.SSLCredentials(context) if context else None
    return faust.SASLCredentials(
        username=security["sasl_plain_username"],
        password=security["sasl_plain_password"],
        mechanism=security["sasl_mechanism"],
        ssl_context=context,
    )
