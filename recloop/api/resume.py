"""Carry a run on, mend it or extend it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from recloop import lifecycle
from recloop.api.sql import sql
from recloop.progress import RunProgress
from recloop_recommenders.plugins.objects import providing
from recloop_schemas.files import PathLike
from recloop_services.runners.registry import last_runner

if TYPE_CHECKING:
    import pandas as pd


def resume(
    run: PathLike,
    *,
    rounds: int | None = None,
    plugins: Sequence[object] = (),
    broker: str | None = None,
    name: str | None = None,
    replicas: int | None = None,
    redo: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Carry on after any interruption, or extend to `rounds`, and return the metrics as `run` does.

    `plugins` names again each import path, address or object that the run uses, in the order
    algorithm, reranker, choice model, taste model.
    Lost or changed files are recomputed where they can be.
    `redo` simulates the run again from its first step, with the plug-ins as they are now.
    A run on Kafka goes on where it was, unless `broker` is another, or "none".
    """
    runner = last_runner(Path(run), broker, name, replicas)
    with providing(plugins):
        lifecycle.resume(Path(run), rounds, plugins, runner, RunProgress(quiet=quiet), redo=redo)
    return sql(run, "from metrics")
