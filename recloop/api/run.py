"""Run a simulation."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recloop import lifecycle
from recloop.api.sql import sql
from recloop.configure import Plan, given, planned
from recloop.progress import RunProgress
from recloop.sources import Input, Sources
from recloop_recommenders.plugins.loading import fingerprints, outside_names
from recloop_schemas.errors import InputError
from recloop_schemas.events.history import data_hash, history_events
from recloop_schemas.files import PathLike
from recloop_schemas.settings.algorithms import RemoteSettings
from recloop_services.runners.protocol import Runner
from recloop_services.runners.registry import last_runner, runner_for
from recloop_streams.folder import RunFolder, holds_run

if TYPE_CHECKING:
    import pandas as pd

    from recloop_ingest.load import Source


def run(
    data: "Source",
    out: PathLike,
    *,
    test: "Source | None" = None,
    items: "Source | None" = None,
    algorithm: object = None,
    rerank: object = None,
    choice: object = None,
    taste: object = None,
    protocol: str | None = None,
    rounds: int | None = None,
    seed: int | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    broker: str | None = None,
    name: str | None = None,
    replicas: int | None = None,
    replace: bool = False,
    quiet: bool = False,
    **reading: Any,
) -> "pd.DataFrame":
    """Simulate into the folder `out`, and return the view `metrics`: a row for each `iteration`.

    Its other columns are `gini`, `coverage`, `popularity`, `popularity_rel`, `fill_rate`, `precision`,
    `recall`, `f1`, `artist_gini`, `artist_coverage`, `entropy`, `long_tail_share`, `overlap`, `hit_rate`,
    `mrr`, `ndcg`, `rank_gini`, `ranking_kept` and `new_share`.

    `algorithm`, `rerank`, `choice` and `taste` each take a name, an import path or your own object.
    Further keywords say how to read the data, as for `inspect`: `gap_minutes=20`.
    `settings` takes any others, nested or dotted: `{"listening.share": 0.2}`.
    They win over the arguments, as `--set` does over flags, and the arguments win over `config`.
    A `broker` puts the run on Kafka, under `name`. With `replicas=0`, its services run elsewhere.

    If `out` has a run with the same input, that is given back, or carried on to `rounds`.
    Any other is refused, unless it is to be deleted with `replace=True`.
    """
    flags = given(
        algorithm=algorithm,
        rerank=rerank,
        choice=choice,
        taste=taste,
        protocol=protocol,
        rounds=rounds,
        seed=seed,
    )
    path, sources, progress = Path(out), Sources(data, test, items).under(settings), RunProgress(quiet=quiet)
    with planned(config, flags | {"data": reading}, settings) as plan:
        if holds_run(path) and not replace:
            _require_same(RunFolder(path), sources, plan)
            progress.say(f"{path} has a run with this input already, so it is kept")
            runner = last_runner(path, broker or "none", name, replicas)
            lifecycle.resume(path, plan.rounds, outside_names(plan.settings), runner, progress)
        else:
            simulate(path, sources, plan, runner_for(path, broker, name, replicas), progress, replace=replace)
    return sql(out, "from metrics")


def simulate(
    out: Path,
    source: Sources | Input,
    plan: Plan,
    runner: Runner,
    progress: RunProgress,
    *,
    replace: bool = False,
) -> RunFolder:
    with lifecycle.start(out, source, plan, runner, progress, replace=replace) as writer:
        return lifecycle.finish(writer, runner, progress)


def _require_same(folder: RunFolder, sources: Sources, plan: Plan) -> None:
    dataset, _ = sources.read(plan.data)
    difference = lifecycle.other_input(folder, plan, dataset, data_hash(history_events(dataset)))
    code = fingerprints(plan.settings)
    if changes := folder.started.changed_code(code):
        difference = difference or f"another version of {changes}"
    if isinstance(plan.settings.algorithm, RemoteSettings) or code.keys() - folder.started.plugins.keys():
        difference = difference or "a server or plug-in that may have changed since"
    if difference:
        raise InputError(
            f"{folder.path} already holds a run with {difference}; "
            "replace=True deletes it and runs anew, or choose another folder"
        )
