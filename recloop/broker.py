"""Runs on Kafka: where one is placed, carrying it on there, and copying it between a broker and a folder."""

import asyncio
import re
import secrets
import threading
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, ValidationError

from recloop.configure import PathLike, given
from recloop.progress import RunProgress
from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.events import Started
from recloop_schemas.files import as_json, whole_file
from recloop_schemas.options import Options, parse
from recloop_schemas.settings import Settings
from recloop_streams.folder import PENDING, RunFolder
from recloop_streams.writer import FolderWriter

if TYPE_CHECKING:
    from contextlib import AbstractAsyncContextManager

    from recloop_streams.kafka.log import KafkaLog

PLACEMENT = "kafka.json"


class OnKafka(Options):
    """Where a run takes place. It is kept in the run's folder, for `resume`."""

    broker: str
    name: str
    replicas: int = Field(1, ge=0, le=64)
    """Of the seeder, the recommender and the listener. With 0, they and the coordinator run elsewhere."""

    def check(self, settings: Settings) -> None:
        """Fail now, and not after the data has been read."""
        from recloop_recommenders.plugins import OBJECT, outside_names
        from recloop_streams.kafka.connection import FIRST_CONTACT, Broker
        from recloop_streams.kafka.topics import check_name

        check_name(self.name)
        if any(name.startswith(OBJECT) for name in outside_names(settings)):
            raise InputError("on Kafka a plug-in runs in other processes, so name it as module:Class")
        wait_for(Broker(self.broker).reach(FIRST_CONTACT))

    def claim(self, started: Started, rounds: int) -> None:
        """Take the name for a new run."""
        from recloop_streams.kafka.upload import claim

        async def job() -> None:
            async with self.open("create") as log:
                await claim(log, started, rounds)

        wait_for(job())

    def carry_on(self, writer: FolderWriter, progress: RunProgress) -> None:
        """Take the run in the writer's folder to its goal."""
        from recloop_services.kafka.supervisor import supervise
        from recloop_streams.kafka.upload import claim

        async def job() -> None:
            async with self.open("create") as log:
                await claim(log, folder.started)
                self.keep(writer)
                progress.say(f"On Kafka at {self.broker}, under the name {self.name}")
                await supervise(log, writer, progress, self.replicas)

        if (folder := RunFolder(writer.path)).state() != "finished":
            self.check(folder.started.settings)
            wait_for(job())

    def keep(self, writer: FolderWriter) -> None:
        with whole_file(writer.path / PLACEMENT) as file:
            file.write(as_json(self))

    def open(self, absent: Literal["create", "refuse"]) -> "AbstractAsyncContextManager[KafkaLog]":
        from recloop_streams.kafka.connection import Broker
        from recloop_streams.kafka.log import KafkaLog

        return KafkaLog.open(Broker(self.broker), self.name, absent)


def place(run: PathLike, broker: str | None, name: str | None, replicas: int | None = None) -> OnKafka | None:
    """Where the arguments put a run, or None for this process."""
    if broker in (None, "none"):
        if name is not None or replicas is not None:
            raise InputError(
                "--name, --replicas and --no-services are for runs on Kafka: add --broker HOST:PORT"
            )
        return None
    if name is None and replicas == 0:
        raise InputError("services that run elsewhere find the run by its name: add --name")
    # The ending keeps a folder's name from meeting that of someone else's run, or of a deleted one.
    stem = re.sub(r"[^A-Za-z0-9]+", "-", Path(run).absolute().name).strip("-")[:80] or "run"
    name = f"{stem}-{secrets.token_hex(3)}" if name is None else name
    return parse(OnKafka, given(broker=broker, name=name, replicas=replicas))


def place_again(run: PathLike, broker: str | None, name: str | None, replicas: int | None) -> OnKafka | None:
    """As `place`, with what the arguments leave open as it was the last time."""
    if broker == "none" or not (file := Path(run) / PLACEMENT).is_file():
        return place(run, broker, name, replicas)
    from recloop_streams.kafka.connection import Broker

    try:
        before = OnKafka.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        raise DamagedLogError(f"cannot read {file}; delete it, and give --broker and --name again") from None
    if broker is None and Broker(before.broker).has_secrets:
        raise InputError(
            f"credentials are not sent to a broker on a folder's word; "
            f"if you trust it, add --broker {before.broker}"
        )
    return parse(OnKafka, before.model_dump() | given(broker=broker, name=name, replicas=replicas))


def download(kafka: OnKafka, run: PathLike) -> None:
    """Fill a new folder with the run's log, as far as it goes."""
    from recloop_services.kafka.archiving import archive
    from recloop_services.kafka.process import Process

    async def job() -> None:
        async with kafka.open("refuse") as log:
            started = await log.started()
            with FolderWriter(run) as writer:
                writer.claim()
                await archive(Process("archiver", log), started, writer, wait=False)
                if (writer.path / PENDING).exists():
                    writer.abandon()
                    raise InputError(f"the history of {kafka.name} has not reached {kafka.broker} yet")
                kafka.keep(writer)

    wait_for(job())


def upload(kafka: OnKafka, run: PathLike) -> None:
    """Publish the folder's log. The folder is only read."""
    from recloop_streams.kafka.upload import claim, upload

    async def job() -> None:
        async with kafka.open("create") as log:
            await claim(log, folder.started)
            await upload(log, folder)

    folder = RunFolder(run)
    wait_for(job())


def wait_for(job: Coroutine[Any, Any, None]) -> None:
    """`asyncio.run` on a thread of its own, since a notebook's has a loop already. Ctrl-C cancels it."""
    runner, done = asyncio.Runner(loop_factory=asyncio.new_event_loop), threading.Event()
    loop = runner.get_loop()
    task = loop.create_task(job)

    def run() -> None:
        with runner:
            loop.run_until_complete(asyncio.wait([task]))
        done.set()

    threading.Thread(target=run, name="kafka").start()
    try:
        done.wait()
    finally:
        if not task.done():
            loop.call_soon_threadsafe(task.cancel)
            done.wait()
    task.result()
