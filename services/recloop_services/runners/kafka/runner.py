"""The runner that puts each service in a process of its own, on Kafka."""

import re
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field

from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.events.types import Started
from recloop_schemas.files import as_json, atomic_write, read_json
from recloop_schemas.settings.options import Options, parse
from recloop_schemas.settings.run import Settings
from recloop_services.event_loop import wait_for
from recloop_services.runners.kafka.children import RESTARTS
from recloop_services.runners.protocol import Watcher
from recloop_streams.checkpoints import Checkpoints
from recloop_streams.folder import PLACEMENT, RunFolder
from recloop_streams.writer import FolderWriter

if TYPE_CHECKING:
    from contextlib import AbstractAsyncContextManager

    from recloop_streams.kafka.log import KafkaLog


class KafkaRunner(Options):
    """Its methods import what they need, so that choosing a runner loads neither aiokafka nor numba."""

    usual_jobs: ClassVar[int | None] = 1  # One run's services are five processes already.

    broker: str
    name: str
    replicas: int = Field(1, ge=0, le=64)
    """Of the seeder, the recommender and the listener. With 0, they and the coordinator run elsewhere."""
    _has_answered: bool = False

    @classmethod
    def of(cls, run: Path, broker: str, name: str | None = None, replicas: int | None = None) -> Self:
        """By default the run is named after its folder."""
        if name is None and replicas == 0:
            raise InputError("services that run elsewhere find the run by its name: add a new --name")
        # The ending keeps a folder's name from meeting that of someone else's run, or of a deleted one.
        stem = re.sub(r"[^A-Za-z0-9]+", "-", run.absolute().name).strip("-")[:80] or "run"
        name = f"{stem}-{secrets.token_hex(3)}" if name is None else name
        return parse(
            cls, {"broker": broker, "name": name} | ({} if replicas is None else {"replicas": replicas})
        )

    @classmethod
    def last_of(cls, run: Path) -> Self | None:
        """Where the run was the last time, if that was on Kafka."""
        try:
            return read_json(cls, run / PLACEMENT) if (run / PLACEMENT).is_file() else None
        except DamagedLogError as error:
            raise DamagedLogError(f"{error}; delete it, and give --broker and --name again") from None

    def check(self, settings: Settings) -> None:
        from recloop_recommenders.plugins.loading import outside_names
        from recloop_recommenders.plugins.objects import is_object
        from recloop_streams.kafka.connection import FIRST_CONTACT, Broker
        from recloop_streams.kafka.topics import check_name

        check_name(self.name)
        if any(map(is_object, outside_names(settings))):
            raise InputError("on Kafka a plug-in runs in other processes, so name it as module:Class")
        if not self._has_answered:  # After that, a broker that is away is waited for.
            wait_for(Broker(self.broker).reach(FIRST_CONTACT))
            self._has_answered = True

    def register(self, started: Started) -> None:
        from recloop_streams.kafka.upload import claim_name

        wait_for(self._persist(lambda log: claim_name(log, started, is_new=True), lambda: 0, lambda _: None))

    def remember(self, run: Path) -> None:
        with atomic_write(run / PLACEMENT) as file:
            file.write(as_json(self))

    def renewed(self, run: Path) -> Self:
        """The topics of the old name hold the old events."""
        before = self.last_of(run)
        return self.of(run, self.broker, None, self.replicas) if before and before.name == self.name else self

    def run(self, writer: FolderWriter, watcher: Watcher, checkpoints: Checkpoints | None = None) -> None:
        from recloop_services.runners.kafka.supervisor import supervise
        from recloop_streams.kafka.upload import claim_name

        async def job(log: "KafkaLog") -> None:
            await claim_name(log, folder.started)
            self.remember(folder.path)
            watcher.say(f"On Kafka at {self.broker}, under the name {self.name}")
            await supervise(log, writer, watcher, self.replicas)

        folder = RunFolder(writer.path)
        self.check(folder.started.settings)
        _prepare(folder, watcher, checkpoints)
        wait_for(self._persist(job, lambda: len(folder.closed()), watcher.say))

    async def _persist(
        self,
        job: "Callable[[KafkaLog], Awaitable[None]]",
        progress: Callable[[], int],
        say: Callable[[str], None],
    ) -> None:
        """Begin the job again whenever the broker fails and comes back, unless that brings no progress."""
        from recloop_streams.kafka.connection import FIRST_CONTACT, Broker, BrokerError, SilenceError

        broker, failures = Broker(self.broker), Counter[int]()
        while True:
            try:
                async with self.open("create") as log:
                    return await job(log)
            except BrokerError as error:
                failures[done := progress()] += 1
                if failures[done] > RESTARTS:
                    raise
                await broker.reach(FIRST_CONTACT / 2 if isinstance(error, SilenceError) else broker.timeout)
                say(f"Starting the services again, since {error}")

    def open(self, absent: Literal["create", "refuse"]) -> "AbstractAsyncContextManager[KafkaLog]":
        from recloop_streams.kafka.connection import Broker
        from recloop_streams.kafka.log import KafkaLog

        return KafkaLog.open(Broker(self.broker), self.name, absent)


def _prepare(folder: RunFolder, watcher: Watcher, checkpoints: Checkpoints | None) -> None:
    """Do here what the services cannot."""
    from recloop_services.runners.catch_up import check_plugins
    from recloop_services.runners.simulation import Simulation

    if folder.closed():
        check_plugins(folder, watcher)
    elif checkpoints:
        # These leave the first model in the run's folder, from where the services are sent it.
        Simulation(folder, checkpoints, watcher.note).recommender.retrain(0)
