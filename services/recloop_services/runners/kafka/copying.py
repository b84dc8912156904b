"""Copying a run's log between a broker and a folder."""

from pathlib import Path

from recloop_schemas.errors import InputError
from recloop_services.event_loop import wait_for
from recloop_services.runners.kafka import archiver
from recloop_services.runners.kafka.process import Process
from recloop_services.runners.kafka.runner import KafkaRunner
from recloop_streams.folder import PENDING, RunFolder
from recloop_streams.kafka.upload import claim_name, upload
from recloop_streams.writer import FolderWriter


def download(kafka: KafkaRunner, run: Path) -> None:
    """Fill a new folder with the run's log, as far as it goes."""

    async def job() -> None:
        async with kafka.open("refuse") as log:
            started = await log.started()
            with FolderWriter(run) as writer:
                writer.reserve()
                await archiver.serve(Process("archiver", log), started, writer, wait=False)
                if (writer.path / PENDING).exists():
                    writer.abandon()
                    raise InputError(f"the history of {kafka.name} has not reached {kafka.broker} yet")
                kafka.remember(writer.path)

    wait_for(job())


def publish(kafka: KafkaRunner, run: Path) -> None:
    """Publish the folder's log. The folder is only read."""

    async def job() -> None:
        async with kafka.open("create") as log:
            await claim_name(log, folder.started)
            await upload(log, folder)

    folder = RunFolder(run)
    wait_for(job())
