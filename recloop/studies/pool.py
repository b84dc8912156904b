"""Where a study's runs take place: what any such place must do, and this machine's processes."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

import loky

from recloop.sizes import free_memory, memory_limit
from recloop.studies.budget import Budget, Capacity
from recloop.studies.worker import DIED, ArmPlugins, Job, StudyWorker, finish
from recloop_schemas.settings.run import Settings


class Pool(Protocol):
    def check(self, arms: Mapping[str, Settings], plugins: Mapping[str, ArmPlugins]) -> Capacity:
        """Fail now if these arms, with these very plug-ins, could not run there."""

    def open(self, study: Path, budget: Budget) -> AbstractContextManager[None]:
        """Jobs are submitted within this. Leaving it stops those that are under way."""

    def submit(self, job: Job) -> Future[str | None]: ...

    def collect(self, future: Future[str | None]) -> str | None:
        """Why the job that has ended failed, or None."""


class LocalPool:
    """Processes of this machine, each of which does one run after another."""

    def __init__(self) -> None:
        self._idle: list[StudyWorker] = []
        self._busy: dict[Future[str | None], StudyWorker] = {}

    def check(self, arms: Mapping[str, Settings], plugins: Mapping[str, ArmPlugins]) -> Capacity:
        return Capacity(loky.cpu_count(), free_memory(), memory_limit(), is_local=True)

    @contextmanager
    def open(self, study: Path, budget: Budget) -> Iterator[None]:
        self._threads, self._free_cards = budget.cores_per_run, list(budget.cards)
        try:
            yield
        finally:
            for worker in (*self._idle, *self._busy.values()):
                worker.close()

    def submit(self, job: Job) -> Future[str | None]:
        worker = self._idle.pop() if self._idle else self._new_worker()
        self._busy[future := worker.submit(finish, job)] = worker
        return future

    def collect(self, future: Future[str | None]) -> str | None:
        worker = self._busy.pop(future)
        if future.exception():
            worker.close()
            self._free_cards += [] if worker.card is None else [worker.card]
            return DIED
        self._idle.append(worker)
        return future.result()

    def _new_worker(self) -> StudyWorker:
        return StudyWorker(self._threads, self._free_cards.pop(0) if self._free_cards else None)
