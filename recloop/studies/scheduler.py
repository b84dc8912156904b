"""Handing a study's runs to workers."""

from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from recloop import lifecycle
from recloop.progress import RunProgress
from recloop.sources import Input
from recloop.studies.design import PlannedRun
from recloop.studies.first_model import first_model
from recloop.studies.pool import Pool
from recloop.studies.worker import ArmPlugins, Job
from recloop_analytics.manifest import run_path
from recloop_recommenders.plugins.objects import providing
from recloop_schemas.errors import RecloopError
from recloop_schemas.settings.algorithms import RemoteSettings
from recloop_schemas.settings.data import DataSettings
from recloop_schemas.text import printable
from recloop_services.runners.registry import last_runner
from recloop_streams.folder import RunFolder, holds_run

SECONDS_PER_LOOK = 0.5


def share_done(run: PlannedRun, study: Path) -> float:
    if not holds_run(path := run_path(study, run.name)):
        return 0
    folder = RunFolder(path)
    return len(folder.closed()) / len(list(folder.schedule.steps(run.plan.rounds)))


def holds_up(busy: PlannedRun, run: PlannedRun, study: Path) -> bool:
    """A server follows one run at a time, and a first model is trained by one run for all."""
    ours, theirs = run.plan.settings, busy.plan.settings
    if isinstance(ours.algorithm, RemoteSettings):
        return ours.algorithm.name == theirs.algorithm.name
    model = first_model(ours)
    return model is not None and model == first_model(theirs) and not share_done(busy, study)


class Scheduler:
    """Starts each run's folder here, where the data is, and has the pool carry it on."""

    def __init__(
        self,
        study: Path,
        inputs: Mapping[DataSettings, Input],
        plugins: Mapping[str, ArmPlugins],
        pool: Pool,
        jobs: int,
        broker: str | None,
        quiet: bool,
    ) -> None:
        self._study, self._inputs, self._jobs, self._broker = study, inputs, jobs, broker
        self._plugins, self._pool = plugins, pool
        self._busy: dict[Future[str | None], PlannedRun] = {}
        self._outcomes: dict[str, str | None] = {}
        self._total = 0
        console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self._bar = Progress(
            *(TextColumn("{task.description}"), BarColumn(20), TaskProgressColumn(), TimeRemainingColumn()),
            console=console,
            transient=True,
            disable=quiet or not (console.is_terminal or console.is_jupyter),
            speed_estimate_period=float("inf"),
        )

    def run(self, runs: Sequence[PlannedRun]) -> dict[str, str]:
        """Do them all, and give the reason for each that failed."""
        waiting, self._total = list(runs), len(runs)
        task = self._bar.add_task("", total=len(runs))
        with self._bar:
            while waiting or self._busy:
                while len(self._busy) < self._jobs and (run := next(filter(self._may_start, waiting), None)):
                    waiting.remove(run)
                    self._start(run)
                for future in wait(self._busy, SECONDS_PER_LOOK, FIRST_COMPLETED).done:
                    self._record(self._busy.pop(future), self._pool.collect(future))
                if not self._bar.disable:
                    done = len(self._outcomes) + sum(share_done(r, self._study) for r in self._busy.values())
                    self._bar.update(
                        task, completed=done, description=f"{len(self._outcomes)} of {len(runs)} runs"
                    )
        return {name: fault for name, fault in self._outcomes.items() if fault}

    def _may_start(self, run: PlannedRun) -> bool:
        return not any(holds_up(other, run, self._study) for other in self._busy.values())

    def _start(self, run: PlannedRun) -> None:
        path, (code, objects) = run_path(self._study, run.name), self._plugins[run.arm]
        try:
            runner, log = last_runner(path, self._broker or "none"), self._inputs[run.plan.data]
            if not holds_run(path):
                with (
                    providing(objects),
                    lifecycle.start(path, log, run.plan, runner, RunProgress(quiet=True), code),
                ):
                    pass
        except RecloopError as error:
            self._record(run, str(error))
            return
        self._busy[self._pool.submit(Job(path, run.plan.rounds, self._study, runner, objects))] = run

    def _record(self, run: PlannedRun, fault: str | None) -> None:
        self._outcomes[run.name] = fault
        outcome = f"failed: {fault}" if fault else "finished"
        self._bar.console.print(printable(f"[{len(self._outcomes)}/{self._total}] {run.name} {outcome}"))
