"""Takes a folder's run to its goal on Kafka: starts the services, restarts them, and never waits for ever."""

import asyncio
import time
from collections.abc import Sequence
from typing import NoReturn, get_args

from recloop_recommenders.plugins.loading import outside_names
from recloop_schemas.errors import InputError, RecloopError
from recloop_schemas.events.types import Service
from recloop_services.runners.kafka import children
from recloop_services.runners.kafka.children import Child
from recloop_services.runners.kafka.membership import Membership
from recloop_services.runners.kafka.process import SECONDS_PER_HEARTBEAT, first_of
from recloop_services.runners.protocol import Watcher, announce
from recloop_streams.folder import HEALTH, RunFolder, receipt_name
from recloop_streams.health import write_health
from recloop_streams.kafka import topics
from recloop_streams.kafka.connection import SilenceError
from recloop_streams.kafka.log import KafkaLog
from recloop_streams.kafka.upload import upload
from recloop_streams.writer import FolderWriter

REPLICATED: tuple[Service, ...] = ("seeder", "recommender", "listener")
SECONDS_BETWEEN_LOOKS = 2


async def supervise(log: KafkaLog, writer: FolderWriter, watcher: Watcher, replicas: int) -> None:
    """With no `replicas`, only the archiver runs here. The caller vouches for the run's plug-ins."""
    folder = RunFolder(writer.path)
    common = [f"--broker={log.broker.address}", f"--name={log.name}"]
    plugins = [f"--plugin={name}" for name in outside_names(folder.started.settings)]
    services: tuple[Service, ...] = ("coordinator", *REPLICATED * replicas) if replicas else ()
    running: list[Child] = []
    async with log.reader("status") as status:
        await topics.check_groups(log.broker, log.name)
        await upload(log, folder)
        try:
            running.append(
                Child("archiver", [*common, f"--out={writer.path}", f"--lock={writer.lock}"], [writer.lock])
            )
            running.extend(Child(service, [*common, *plugins]) for service in services)
            membership = Membership(status)
            watching = _watch(log, folder, membership, running, watcher)
            await first_of(watching, _guard_topics(log), _note_health(folder, membership))
        finally:
            (folder.path / HEALTH).unlink(missing_ok=True)
            children.stop(running)


async def _note_health(folder: RunFolder, membership: Membership) -> NoReturn:
    while True:
        write_health(folder.path, membership.health())
        await asyncio.sleep(SECONDS_PER_HEARTBEAT)


async def _guard_topics(log: KafkaLog) -> NoReturn:
    """Without a topic, the services would only fall silent."""
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
        existing = await topics.check(log.broker, log.name)
        # A broker that has just restarted may not know of it yet.
        if missing := [topic for topic in topics.TOPICS if topic not in existing]:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            if missing[0] not in await topics.check(log.broker, log.name):
                raise RecloopError(f"the topic {log.topic(missing[0])} has been deleted")


async def _watch(
    log: KafkaLog, folder: RunFolder, membership: Membership, running: Sequence[Child], watcher: Watcher
) -> None:
    steps = list(folder.schedule.steps(folder.goal))
    done, announced = len(folder.closed()), -1
    while not (running[0].finished and folder.finished):
        # A service publishes its failure before it exits, so heartbeats are read between exit and restart.
        ended = [child for child in running if child.process.poll() is not None]
        await membership.poll(0.1)
        if ended:
            await membership.catch_up()
        _check(log, membership)
        for child in ended:
            if not (child is running[0] and child.finished and folder.finished):
                child.revive()
        while done < len(steps) and (folder.path / receipt_name(*steps[done])).exists():
            done += 1
        if done > announced:
            announced = done
            for child in running:
                child.restarts = 0
            if done < len(steps):
                announce(watcher, folder.schedule, steps, done)
        watcher.note(next((heartbeat.note for heartbeat in membership.present() if heartbeat.note), ""))


def _check(log: KafkaLog, membership: Membership) -> None:
    if last := membership.failure:
        raise (InputError if last.exit_code == 2 else RecloopError)(
            f"the {last.kind} stopped the run: {last.failure}"
        )
    for service in get_args(Service):
        if time.monotonic() > max(membership.heard.get(service, 0), membership.since) + log.broker.timeout:
            if not membership.present():  # Not even our own archiver gets through.
                raise SilenceError(
                    f"the broker at {log.broker.address} has passed nothing on for {log.broker.timeout:g} s"
                )
            verb = "answered for" if service in membership.heard else "started in"
            raise RecloopError(
                f"no {service} has {verb} {log.broker.timeout:g} s; its command is "
                f"`recloop service {service} --broker {log.broker.address} --name {log.name}`"
            )
