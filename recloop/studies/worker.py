"""A process that finishes runs, one after another. If it dies, only its present run is interrupted."""

import os
import signal
import threading
import time
import warnings
from concurrent.futures import Future
from pathlib import Path

import loky

from recloop import launch
from recloop.broker import OnKafka
from recloop.progress import RunProgress
from recloop.studies.first_model import SharedCheckpoints, first_model
from recloop_analytics.metrics import cache_metrics
from recloop_recommenders.registry import build_recommender
from recloop_schemas.errors import RecloopError
from recloop_services.nights import Nights
from recloop_services.state import RunState
from recloop_streams.folder import RunFolder
from recloop_streams.writer import FolderWriter


class Worker:
    def __init__(self, threads: int) -> None:
        # loky renews a process that has grown, and warns of it although nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        environment = {"NUMBA_NUM_THREADS": str(threads), "OMP_NUM_THREADS": str(threads)}
        self._process = loky.ProcessPoolExecutor(
            1, initializer=_attach, initargs=(os.getpid(),), env=environment
        )

    def submit(self, run: Path, study: Path, kafka: OnKafka | None) -> Future[str | None]:
        """`finish` in the process. The future raises if the process dies, which ends this worker."""
        future: Future[str | None] = self._process.submit(finish, run, study, kafka)
        return future

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)


def _attach(parent: int) -> None:
    """Leave Ctrl-C to the study, and go when it goes: an orphan would keep its run's folder locked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def finish(run: Path, study: Path, kafka: OnKafka | None) -> str | None:
    """Take a run of the study to its goal. Gives why it failed, or None."""
    try:
        with FolderWriter(run) as writer:
            folder = RunFolder(run)
            checkpoints, settings = SharedCheckpoints(folder, study), folder.started.settings
            if kafka and first_model(settings) and not folder.closed():
                # The services cannot reach the study's models, but are sent those in the run's folder.
                Nights(
                    build_recommender(settings), RunState(folder.started, folder.dataset), checkpoints
                ).reach(0)
            launch.finish(writer, RunProgress(quiet=True), checkpoints, kafka)
            cache_metrics(folder, "listen_metrics")
    except Exception as error:
        return str(error) if isinstance(error, RecloopError) else f"{type(error).__name__}: {error}"
    return None
