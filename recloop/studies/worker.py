"""A process that finishes runs, one after another. If it dies, only its present run is interrupted."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import loky

from recloop import lifecycle
from recloop.progress import RunProgress
from recloop.studies.first_model import SharedCheckpoints, first_model
from recloop_analytics.metrics import cache_metrics
from recloop_recommenders.plugins.loading import fingerprints, outside_names, require_unchanged
from recloop_recommenders.plugins.objects import packed, providing
from recloop_schemas.errors import RecloopError
from recloop_schemas.events.types import Fingerprints
from recloop_schemas.settings.run import Settings
from recloop_services.runners.protocol import Runner
from recloop_streams.folder import RunFolder
from recloop_streams.writer import FolderWriter

DIED = "its process died; if it ran out of memory, try fewer --jobs"

T = TypeVar("T")


class ArmPlugins(NamedTuple):
    """Taken once, so that a file which is edited while the study runs fails those runs and joins no arm."""

    code: Fingerprints
    objects: bytes

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(fingerprints(settings), packed(outside_names(settings)))


class Job(NamedTuple):
    """A run of a study, whose folder has been started."""

    run: Path
    rounds: int
    study: Path
    runner: Runner
    objects: bytes
    """Its plug-ins that are objects, packed."""


class StudyWorker:
    def __init__(self, threads: int, card: int | None = None, folder: Path = Path()) -> None:
        """`folder` is where it looks for plug-ins."""
        self.card = card
        # loky renews a process that has grown, and warns of it although nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        environment = {"NUMBA_NUM_THREADS": str(threads), "OMP_NUM_THREADS": str(threads)}
        self._process = loky.ProcessPoolExecutor(
            1, initializer=_attach, initargs=(os.getpid(), card, folder), env=environment
        )

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """The future raises if the process dies, which ends this worker."""
        future: Future[T] = self._process.submit(function, *arguments)
        return future

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)


def _attach(parent: int, card: int | None, folder: Path) -> None:
    """Leave Ctrl-C to the study, and go when it goes: an orphan would keep its run's folder locked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    if folder.is_dir():
        os.chdir(folder)
    if card is not None:
        import torch

        torch.cuda.set_device(card)


def finish(job: Job) -> str | None:
    """Take the run to its goal. Gives why it failed, or None."""
    run, rounds, study, runner, objects = job
    try:
        folder, quiet = RunFolder(run), RunProgress(quiet=True)
        settings = folder.started.settings
        checkpoints = SharedCheckpoints(folder, study) if first_model(settings) else None
        with providing(objects):
            require_unchanged(folder.started)
            lifecycle.resume(run, rounds, outside_names(settings), runner, quiet, checkpoints=checkpoints)
        with FolderWriter(run):
            cache_metrics(folder, "listen_metrics")
    except Exception as error:
        return str(error) if isinstance(error, RecloopError) else f"{type(error).__name__}: {error}"
    return None
