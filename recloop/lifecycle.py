"""The life of a run's folder, whichever runner simulates it: started, taken to its goal, resumed, redone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from recloop.configure import Length, Plan
from recloop.progress import RunProgress
from recloop.sizes import check_size
from recloop.sources import Input, Sources, as_pending, read_pending
from recloop_recommenders.plugins.loading import fingerprints, require_named, require_unchanged
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.errors import InputError, RedoNeededError
from recloop_schemas.events.types import Fingerprints, Goal
from recloop_schemas.settings.data import DataSettings
from recloop_schemas.settings.neural import NeuralSettings
from recloop_schemas.settings.options import parse
from recloop_services.archiver import Archiver
from recloop_services.runners.protocol import Runner
from recloop_services.runners.repair import repair, require_history
from recloop_services.start_events import check_fit, start_events
from recloop_streams.checkpoints import Checkpoints
from recloop_streams.damage import find_damage
from recloop_streams.folder import PENDING, RunFolder, holds_run
from recloop_streams.writer import FolderWriter

LONG_SECONDS = 60


@contextmanager
def start(
    out: Path,
    source: Sources | Input,
    plan: Plan,
    runner: Runner,
    progress: RunProgress,
    code: Fingerprints | None = None,
    *,
    replace: bool = False,
) -> Iterator[FolderWriter]:
    """Make `out` a run with no step yet, and hold its lock. Unusable input leaves nothing behind.

    `code` is what its plug-ins must be, by default what they are now. With `replace`, a run that is there
    already is deleted, once the new one's input has proved usable.
    """
    runner.check(plan.settings)
    with FolderWriter(out) as writer:
        was_pending, replaces = (out / PENDING).exists(), replace and holds_run(out)
        if not replaces:
            writer.reserve(as_pending(source, plan))
            runner.remember(out)
        try:
            dataset, reading = source.read(plan.data) if isinstance(source, Sources) else source
            if isinstance(source, Sources):  # A study has checked its runs, for the machines that do them.
                check_size(plan, dataset, out)
            started, events = start_events(
                dataset, reading, plan.settings, plan.rounds, code or fingerprints(plan.settings)
            )
            runner.register(started)
        except InputError:
            if not (was_pending or replaces):
                writer.abandon()
            raise
        if replaces:
            writer.clear()
            runner.remember(out)
        archiver = Archiver(started, writer)
        for event in events:
            archiver.follow(event)
        if isinstance(source, Sources):
            progress.say(reading.brief())
            _announce_duration(plan, dataset, progress)
        del dataset, events, archiver
        yield writer


def finish(
    writer: FolderWriter, runner: Runner, progress: RunProgress, checkpoints: Checkpoints | None = None
) -> RunFolder:
    """Simulate what is left of the run in the writer's folder, and compute its metrics."""
    from recloop_analytics.metrics import cache_metrics

    with progress:
        if not (folder := RunFolder(writer.path)).finished:
            require_unchanged(folder.started)
            runner.run(writer, progress, checkpoints)
        progress.note("computing the metrics")
        cache_metrics(folder)
    return folder


def resume(
    run: Path,
    rounds: int | None,
    plugins: Sequence[object],
    runner: Runner,
    progress: RunProgress,
    *,
    redo: bool = False,
    checkpoints: Checkpoints | None = None,
) -> RunFolder:
    """Mend the folder if it is damaged, and take its run to its goal, or to `rounds` if that is further."""
    if not holds_run(run) and (run / PENDING).is_file():
        sources, plan = read_pending(run)
        require_named(plan.settings, plugins)
        with start(run, sources, plan, runner, progress):
            pass
    folder = RunFolder(run)
    with FolderWriter(run) as writer:
        (run / PENDING).unlink(missing_ok=True)
        before, damage = folder.goal, find_damage(folder)
        goal = before if rounds is None else parse(Length, {"rounds": rounds}).rounds
        if goal < before:
            raise InputError(f"the run in {run} is set to {before} rounds; --rounds can only extend it")
        require_history(damage)
        if goal > before:
            check_size(Plan(folder.started.settings, DataSettings(), goal), folder.dataset, run)
        if redo or goal > before or not folder.finished or any(d.series.name != Goal.name for d in damage):
            require_named(folder.started.settings, plugins)
            code = fingerprints(folder.started.settings)
            if redo or (folder.started.changed_code(code) and not folder.closed()):
                runner, damage = restart(writer, code, runner), []
                progress.say("Starting again from the first step")
            require_unchanged(RunFolder(run).started)
        if damage:
            with progress:
                repair(writer, damage, progress)
        with _extended(writer, goal):
            return finish(writer, runner, progress, checkpoints)


def other_input(folder: RunFolder, plan: Plan, dataset: Dataset, data: str) -> str | None:
    """How the folder's run differs from one of this plan and dataset, whose hash is `data`, code aside."""
    if difference := folder.started.difference(plan.settings, data, {}):
        return difference
    by_user = plan.settings.listening.history == "user"
    if by_user and not np.array_equal(folder.dataset.train.users, dataset.train.users):
        return "other users"
    return f"{folder.goal} rounds, more than {plan.rounds}" if folder.goal > plan.rounds else None


def restart(writer: FolderWriter, code: Fingerprints, runner: Runner) -> Runner:
    """Drop every step, to be simulated again with this code. Gives the runner that is to do so."""
    folder, runner = RunFolder(writer.path), runner.renewed(writer.path)
    runner.check(folder.started.settings)
    check_fit(folder.started.settings, folder.dataset.catalogue)
    runner.remember(writer.path)
    writer.restart(folder.started.model_copy(update={"plugins": code}))
    return runner


@contextmanager
def _extended(writer: FolderWriter, rounds: int) -> Iterator[None]:
    """Raise the goal, and lower it again if the run turns out to be one that cannot go on."""
    folder, goal = RunFolder(writer.path), Goal(number=rounds)
    if extends := rounds > folder.goal:
        writer.add_goal(goal)
    try:
        yield
    except RedoNeededError:
        if extends:
            folder.file(goal.series).unlink()
        raise


def _announce_duration(plan: Plan, dataset: Dataset, progress: RunProgress) -> None:
    if isinstance(plan.settings.algorithm, NeuralSettings) and not progress.quiet:
        from recloop_recommenders.algorithms.neural import estimate

        if (expected := estimate(plan.settings, dataset, plan.rounds)).seconds > LONG_SECONDS:
            progress.say(expected.message)
