"""The coordinator on Kafka. It commits nothing: after a restart it reads the log again."""

import time

from recloop_schemas.errors import RecloopError
from recloop_schemas.events.types import Started
from recloop_services.coordinator import Coordinator
from recloop_services.runners.kafka.membership import Membership
from recloop_services.runners.kafka.process import Process, first_of
from recloop_streams.kafka.reader import Reader

RESEND_AFTER = 10
"""Seconds in which nothing arrives though every service is there and none is busy."""
RESENDS = 5


async def serve(process: Process, started: Started) -> None:
    log = process.log
    async with log.reader("status") as status, log.reader("control", "recommendations", "listens") as reader:
        membership = Membership(status)
        await first_of(membership.listen(), _lead(process, Coordinator(started), reader, membership))


async def _lead(process: Process, coordinator: Coordinator, reader: Reader, membership: Membership) -> None:
    async for events in reader.backlog():
        await process.deliver(events, coordinator.follow)
    quiet_since, resends = time.monotonic(), 0
    while True:
        await process.log.publish(coordinator.advance())
        events = await reader.poll()
        await process.deliver(events, coordinator.follow)
        if events:
            resends = 0
        if events or not coordinator.step or not _all_idle(membership):
            quiet_since = time.monotonic()
        elif time.monotonic() > quiet_since + RESEND_AFTER:
            missing = coordinator.missing()
            if resends == RESENDS:
                raise RecloopError(
                    f"{coordinator.step} is stuck: {len(missing)} of its blocks, the first being block "
                    f"{missing[0].block}, are unanswered after {RESENDS + 1} requests"
                )
            await process.log.publish(missing)
            quiet_since, resends = time.monotonic(), resends + 1


def _all_idle(membership: Membership) -> bool:
    present = membership.present()
    complete = {heartbeat.kind for heartbeat in present} >= {"seeder", "recommender", "listener"}
    return complete and not any(heartbeat.busy for heartbeat in present)
