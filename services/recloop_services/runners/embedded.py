"""The runner that keeps the five services in this process, with the folder as their log."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar, Self

from recloop_schemas.events.blocks import Event
from recloop_schemas.events.types import Started
from recloop_schemas.settings.run import Settings
from recloop_services.archiver import Archiver
from recloop_services.runners.catch_up import catch_up
from recloop_services.runners.protocol import Watcher, announce
from recloop_services.runners.simulation import Simulation
from recloop_streams.checkpoints import Checkpoints, FolderCheckpoints
from recloop_streams.folder import HEALTH, PLACEMENT, RunFolder
from recloop_streams.writer import FolderWriter

UNWRITTEN_STEPS = 3


class EmbeddedRunner:
    usual_jobs: ClassVar[int | None] = None

    def check(self, settings: Settings) -> None:
        """Any run can take place here."""

    def register(self, started: Started) -> None:
        """Nobody else needs to know."""

    def remember(self, run: Path) -> None:
        for note in (PLACEMENT, HEALTH):
            (run / note).unlink(missing_ok=True)

    def renewed(self, run: Path) -> Self:
        return self

    def run(self, writer: FolderWriter, watcher: Watcher, checkpoints: Checkpoints | None = None) -> None:
        folder = RunFolder(writer.path)
        simulation = Simulation(folder, checkpoints or FolderCheckpoints(folder.path), watcher.note)
        catch_up(simulation, watcher, restores_choice=True)
        self.remember(folder.path)
        archiver, steps = Archiver(folder.started, writer), list(folder.schedule.steps(folder.goal))

        def store(events: list[Event]) -> None:
            for event in events:
                archiver.follow(event)

        # Rounds are slower to write than to simulate, and the archiver catches up during the night.
        with ThreadPoolExecutor(1, "archiver") as background:
            writing: deque[Future[None]] = deque()
            for done, step in list(enumerate(steps))[len(archiver.stored) :]:
                announce(watcher, folder.schedule, steps, done)
                writing.append(background.submit(store, simulation.simulate(step)))
                while writing and (writing[0].done() or len(writing) > UNWRITTEN_STEPS):
                    writing.popleft().result()
            for write in writing:
                write.result()
