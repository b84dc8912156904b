"""Starting a run in a folder, and carrying one on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from recloop.broker import PLACEMENT, OnKafka
from recloop.configure import Length, PathLike, Plan
from recloop.progress import RunProgress
from recloop_schemas.dataset import Dataset
from recloop_schemas.errors import InputError
from recloop_schemas.events import Goal
from recloop_schemas.neural_settings import NeuralSettings
from recloop_schemas.options import parse
from recloop_schemas.reading import DataSettings, Reading
from recloop_schemas.settings import Settings
from recloop_streams.checkpoints import Checkpoints
from recloop_streams.folder import PENDING, RunFolder, holds_run
from recloop_streams.writer import FolderWriter

if TYPE_CHECKING:
    from recloop_ingest.load import Source

LONG_SECONDS = 60


class Request(BaseModel):
    """A run whose input is still to be read."""

    data: list[Path]
    test: list[Path] | None
    settings: Settings
    reading: DataSettings
    rounds: int


def start(
    data: "Source",
    test: "Source | None",
    plan: Plan,
    out: PathLike,
    progress: RunProgress,
    items: "Source | None" = None,
    kafka: OnKafka | None = None,
) -> RunFolder:
    """Read the data and simulate into a new folder. Unusable input leaves nothing behind."""
    if kafka:
        kafka.check(plan.settings)
    with FolderWriter(out) as writer:
        writer.claim(_request(data, test, plan) if items is None else b"{}")
        try:
            _read(data, test, items, plan, writer, progress, kafka)
        except InputError:
            writer.abandon()
            raise
        return finish(writer, progress, kafka=kafka)


def carry_on(
    run: PathLike,
    rounds: int | None,
    plugins: Sequence[object],
    progress: RunProgress,
    kafka: OnKafka | None = None,
) -> RunFolder:
    """Take a run to its goal, or to `rounds` if that is further."""
    from recloop_recommenders.plugins import require_named

    if not (Path(run) / PENDING).is_file():
        RunFolder(run)
    with FolderWriter(run) as writer:
        if not holds_run(writer.path):
            request = _pending(writer.path)
            require_named(request.settings, plugins)
            _read(
                request.data,
                request.test,
                None,
                Plan(request.settings, request.reading, request.rounds),
                writer,
                progress,
                kafka,
            )
        (writer.path / PENDING).unlink(missing_ok=True)
        folder = RunFolder(run)
        goal = folder.goal if rounds is None else parse(Length, {"rounds": rounds}).rounds
        if goal < folder.goal:
            raise InputError(f"the run in {run} is set to {folder.goal} rounds; --rounds can only extend it")
        if goal > folder.goal or folder.state() != "finished":
            require_named(folder.started.settings, plugins)
        if goal > folder.goal:
            writer.add_goal(Goal(number=goal))
        return finish(writer, progress, kafka=kafka)


def begin(
    dataset: Dataset, reading: Reading, plan: Plan, writer: FolderWriter, kafka: OnKafka | None = None
) -> None:
    """Make the writer's claimed folder a run on data that has been read."""
    from recloop_services.archiver import Archiver
    from recloop_services.opening import opening_events

    started, events = opening_events(dataset, reading, plan.settings, plan.rounds)
    if kafka:
        kafka.claim(started, plan.rounds)
    archiver = Archiver(started, writer)
    for event in events:
        archiver.follow(event)
    if kafka:
        kafka.keep(writer)


def finish(
    writer: FolderWriter,
    progress: RunProgress,
    checkpoints: Checkpoints | None = None,
    kafka: OnKafka | None = None,
) -> RunFolder:
    """Simulate what is left of the run in the writer's folder, and compute its metrics."""
    from recloop_analytics.metrics import cache_metrics

    with progress:
        if kafka:
            kafka.carry_on(writer, progress)
        else:
            from recloop_services import embedded

            (writer.path / PLACEMENT).unlink(missing_ok=True)
            embedded.carry_on(writer, progress, checkpoints)
        progress.note("computing the metrics")
        folder = RunFolder(writer.path)
        cache_metrics(folder)
    return folder


def _read(
    data: "Source",
    test: "Source | None",
    items: "Source | None",
    plan: Plan,
    writer: FolderWriter,
    progress: RunProgress,
    kafka: OnKafka | None,
) -> None:
    from recloop_ingest.load import load

    dataset, reading = load(data, test, plan.data, items=items)
    begin(dataset, reading, plan, writer, kafka)
    progress.say(reading.brief())
    if isinstance(plan.settings.algorithm, NeuralSettings) and not progress.quiet:
        from recloop_recommenders.neural import estimate

        if (expected := estimate(plan.settings, dataset, plan.rounds)).seconds > LONG_SECONDS:
            progress.say(expected.message)


def _request(data: Any, test: Any, plan: Plan) -> bytes:
    """Empty where the input is a DataFrame, which dies with its process."""

    def paths(source: Any) -> Any:
        listed = source if isinstance(source, list | tuple) else [source]
        return [Path(path).absolute() if isinstance(path, str | os.PathLike) else None for path in listed]

    reading = plan.data.model_copy(
        update={"items": plan.data.items and str(Path(plan.data.items).absolute())}
    )
    try:
        request = Request(
            data=paths(data),
            test=None if test is None else paths(test),
            settings=plan.settings,
            reading=reading,
            rounds=plan.rounds,
        )
        return request.model_dump_json().encode()
    except ValueError:
        return b"{}"


def _pending(run: Path) -> Request:
    try:
        return Request.model_validate_json((run / PENDING).read_bytes())
    except ValidationError:
        raise InputError(
            f"the run in {run} stopped before it had stored its input; start it again in the same folder"
        ) from None
