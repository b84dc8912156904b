"""A study's runs on the workers of a Dask cluster, which share the study's folder."""

import hashlib
import multiprocessing
import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, Reschedule, get_worker
from distributed.core import Status

from recloop.studies.budget import Budget, Capacity
from recloop.studies.worker import DIED, ArmPlugins, Job, StudyWorker, finish
from recloop_recommenders.plugins.loading import fingerprints
from recloop_recommenders.plugins.objects import providing
from recloop_recommenders.plugins.sources import source_hash
from recloop_schemas.errors import InputError, RecloopError
from recloop_schemas.events.types import Fingerprints
from recloop_schemas.settings.run import Settings
from recloop_streams.folder import RunFolder

LAYERS = ("analytics", "ingest", "listeners", "recommenders", "schemas", "services", "streams")
LIBRARIES = ("duckdb", "llvmlite", "numba", "numpy", "pyarrow", "scipy")
"""Those whose arithmetic can reach a result."""
SECONDS_TO_CONNECT, SECONDS_FOR_LOCK = 10, 60


def connect(address: str) -> Any:
    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error.__cause__ or error}") from None


class ClusterPool:
    """Each thread of a Dask worker does one run at a time. Dask gives a lost worker's runs to another."""

    def __init__(self, client: Any, say: Callable[[str], None]) -> None:
        if not isinstance(client, Client):
            raise InputError(f"cluster takes an address or a Dask client, not {type(client).__name__}")
        self._client, self._say, self._installed = client, say, installed()
        self._executor = client.get_executor(pure=False)

    def check(self, arms: Mapping[str, Settings], plugins: Mapping[str, ArmPlugins]) -> Capacity:
        if not self._workers():
            self._say("Waiting for the cluster's first worker")
            self._executor.submit(os.getpid).result()  # A cluster that adapts starts one for this.
        for worker, found in self._client.run(metadata.version, "recloop", on_error="return").items():
            if isinstance(found, Exception):
                raise InputError(f"the Dask worker at {worker} does not have recloop installed")
        self._ask_all(_check_worker, self._installed, Path.cwd(), arms, plugins)
        workers = self._workers().values()
        memory = min((each["memory_limit"] or float("inf")) / each["nthreads"] for each in workers)
        return Capacity(sum(each["nthreads"] for each in workers), float("inf"), memory, is_local=False)

    @contextmanager
    def open(self, study: Path, budget: Budget) -> Iterator[None]:
        self._threads, self._mark = budget.threads, study / f"{secrets.token_hex(8)}.tmp"
        self._mark.touch()
        try:
            self._ask_all(_check_folder, self._mark)
            yield
        finally:
            self._executor.shutdown(wait=False)
            self._mark.unlink()

    def submit(self, job: Job) -> Future[str | None]:
        where = self._installed, self._mark, Path.cwd(), self._threads
        future: Future[str | None] = self._executor.submit(_finish, job, *where)
        return future

    def collect(self, future: Future[str | None]) -> str | None:
        if future.cancelled():
            raise RecloopError("the Dask scheduler has gone; the same command carries the study on")
        if isinstance(error := future.exception(), KilledWorker):
            return "every Dask worker that took it was lost; if they ran out of memory, give them more"
        return f"{type(error).__name__}: {error}" if error else future.result()

    def _workers(self) -> dict[str, dict[str, Any]]:
        return dict(self._client.sync(self._client.scheduler.identity)["workers"])

    def _ask_all(self, check: Callable[..., str | None], *arguments: Any) -> None:
        asked = {
            worker: self._client.submit(
                check, *arguments, workers=[worker], allow_other_workers=True, pure=False
            )
            for worker in self._workers()
        }
        for fault in filter(None, self._client.gather(list(asked.values()))):
            raise InputError(fault)


def installed() -> dict[str, str]:
    """What must be the same on every machine. Two checkouts of one version may differ, so the code counts."""
    folders = [Path(str(resources.files(name))) for name in ("recloop", *(f"recloop_{x}" for x in LAYERS))]
    files = [
        file for folder in folders for kind in ("py", "sql") for file in sorted(folder.rglob(f"*.{kind}"))
    ]
    code = hashlib.sha256("".join(map(source_hash, files)).encode()).hexdigest()[:8]
    versions = {name: metadata.version(name) for name in LIBRARIES}
    return {"recloop": f"{metadata.version('recloop')} with the code {code}", **versions}


# The rest runs on the workers. Each check gives what is wrong, or None.


def _check_versions(wanted: Mapping[str, str]) -> str | None:
    for name, version in installed().items():
        if version != wanted[name]:
            return f"{_this_worker()} has {name} {version}, and this machine has {wanted[name]}"
    return None


def _check_folder(mark: Path) -> str | None:
    if mark.is_file() and os.access(mark.parent, os.W_OK):
        return None
    return f"{_this_worker()} cannot write to {mark.parent}; all workers must share it, under this path"


def _check_worker(
    wanted: Mapping[str, str], folder: Path, arms: Mapping[str, Settings], plugins: Mapping[str, ArmPlugins]
) -> str | None:
    if (fault := _check_versions(wanted)) or not any(own.code for own in plugins.values()):
        return fault
    with closing(_process(1, folder)) as process:
        for arm, settings in arms.items():
            try:
                found = process.submit(_fingerprints, settings, plugins[arm].objects).result()
            except Exception as error:
                return f"on {_this_worker()}: {error}"
            if names := [name for name in found if found[name] != plugins[arm].code[name]]:
                return f"{_this_worker()} has another version of {names[0]}"
    return None


def _fingerprints(settings: Settings, objects: bytes) -> Fingerprints:
    with providing(objects):
        return fingerprints(settings)


def _finish(job: Job, wanted: Mapping[str, str], mark: Path, folder: Path, threads: int) -> str | None:
    """A worker may have joined since the study began, so it is checked again."""
    if fault := _check_versions(wanted) or _check_folder(mark):
        return fault
    deadline = time.monotonic() + SECONDS_FOR_LOCK
    while RunFolder(job.run).state() == "running" and time.monotonic() < deadline:
        time.sleep(0.2)  # The process of a worker that has just been lost is about to end.
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with closing(_process(threads, folder)) as process:
        future = process.submit(finish, job)
        while not wait([future], 0.2).done:
            # Dask cannot stop a task: it only marks one that nobody waits for any more.
            if task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
                raise Reschedule
        return DIED if future.exception() else future.result()


def _process(threads: int, folder: Path) -> StudyWorker:
    """Runs take place outside Dask's own process, whose heartbeat compiled code would hold up."""
    multiprocessing.current_process().daemon = False  # Dask's are daemons, which may have no children.
    return StudyWorker(threads, None, folder)


def _this_worker() -> str:
    return f"the Dask worker at {get_worker().address}"
