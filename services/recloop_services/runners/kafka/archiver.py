"""The archiver on Kafka: from every topic into a folder."""

import asyncio

from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.events.blocks import Event
from recloop_schemas.events.schedule import Step
from recloop_schemas.events.types import Chunk, Closed, Started
from recloop_services.archiver import Archiver
from recloop_services.runners.kafka.process import Process
from recloop_streams.checkpoints import FolderCheckpoints
from recloop_streams.folder import RunFolder, holds_run
from recloop_streams.kafka import topics
from recloop_streams.kafka.models import Models
from recloop_streams.writer import FolderWriter

SECONDS_TO_GATHER = 0.1
"""No service waits for the archiver, and many blocks in one request cost less than one in each."""


async def serve(process: Process, started: Started, writer: FolderWriter, *, wait: bool = True) -> None:
    """Store the log until the run is finished or, without `wait`, as far as it goes now."""
    if not holds_run(writer.path):
        writer.reserve()
    elif RunFolder(writer.path).started.difference(started.settings, started.data, started.plugins):
        raise InputError(f"{writer.path} holds another run than {process.log.name}; choose another folder")
    archiver, models = Archiver(started, writer, keeps_goal=writer.is_handed_over), Models()
    closed, unsaved = set[Step](), set[int]()

    def is_ours(night: int) -> bool:
        return archiver.goal is None or night * started.settings.retraining.every <= archiver.goal

    def follow(event: Event) -> None:
        if isinstance(event, Closed):
            closed.add(Step.of(event))
        elif isinstance(event, Chunk) and models.follow(event) and is_ours(models.night):
            unsaved.add(models.night)
        archiver.follow(event)
        if models.night in unsaved and holds_run(writer.path):
            FolderCheckpoints(writer.path).save(models.night, models.weights())
            unsaved.clear()

    def finished() -> bool:
        return archiver.finished and closed >= set(archiver.stored)

    async with process.log.reader(*topics.LOG, "models") as reader:
        while True:
            # A step is closed only after its events are in the log, so reading to the end must bring them.
            due = set(closed)
            async for events in reader.backlog():
                await process.deliver(events, follow)
            if archiver.goal is not None and not archiver.finished and (lost := due - set(archiver.stored)):
                raise DamagedLogError(f"the broker has lost events of {min(lost)}; resume with a new --name")
            if finished() or not wait:
                return
            while not finished() and (events := await reader.poll(2)):
                await process.deliver(events, follow)
                await asyncio.sleep(SECONDS_TO_GATHER)
