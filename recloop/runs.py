"""Run a simulation, carry it on, check it and ask how it stands."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from recloop import launch
from recloop.configure import PathLike, configure, given
from recloop.progress import RunProgress
from recloop_streams.folder import RunFolder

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
    protocol: str | None = None,
    rounds: int | None = None,
    seed: int | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Simulate into the new folder `out`, and return the metrics of each iteration.

    `algorithm`, `rerank` and `choice` each take a name, an import path or your own object.
    `settings` takes any others, nested or dotted: `{"listening.share": 0.2, "data.gap_minutes": 20}`.
    """
    from recloop_recommenders import plugins

    parts = given(algorithm=algorithm, rerank=rerank, choice=choice)
    names = {part: plugins.name_of(value) for part, value in parts.items()}
    plan = configure(config, settings, names, given(protocol=protocol, rounds=rounds, seed=seed))
    with plugins.providing(list(parts.values())):
        return _metrics(launch.start(data, test, plan, out, RunProgress(quiet=quiet), items))


def resume(
    run: PathLike, *, rounds: int | None = None, plugins: Sequence[object] = (), quiet: bool = False
) -> "pd.DataFrame":
    """Carry on after any interruption, or extend the run to `rounds`, and return the metrics.

    `plugins` names again each import path, address or object that the run uses.
    """
    from recloop_recommenders.plugins import providing

    with providing(plugins):
        return _metrics(launch.carry_on(run, rounds, plugins, RunProgress(quiet=quiet)))


def replay(run: PathLike, *, plugins: Sequence[object] = (), quiet: bool = False) -> "pd.DataFrame":
    """Check the run against its log and return its status. A difference raises `DamagedLogError`."""
    return _row(check(run, plugins, RunProgress("replaying", quiet=quiet)))


def status(run: PathLike) -> "pd.DataFrame":
    """One row with the run's `state`, `rounds_done`, `digest` and more."""
    return _row(describe(RunFolder(run)))


def check(run: PathLike, plugins: Sequence[object], progress: RunProgress) -> dict[str, Any]:
    from recloop_analytics.metrics import check_metrics
    from recloop_recommenders.plugins import providing
    from recloop_services import replay

    folder = RunFolder(run)
    with providing(plugins), progress:
        as_logged = replay.replay(folder, progress, plugins)
        check_metrics(folder)
    return describe(folder) | {"playlists": f"taken as logged: {as_logged}" if as_logged else "recomputed"}


def describe(folder: RunFolder) -> dict[str, Any]:
    state, closed, settings = folder.state(), folder.closed(), folder.started.settings
    return {
        "state": state,
        "rounds_done": sum(step.kind == "round" for step in closed),
        "rounds": folder.goal,
        "algorithm": settings.algorithm.name,
        "rerank": settings.rerank.name,
        "protocol": settings.protocol,
        "seed": settings.seed,
        "listeners": folder.started.listeners,
        "items": folder.started.items,
        "synthetic": folder.started.reading.synthetic,
        "digest": folder.digest(),
    }


def _metrics(folder: RunFolder) -> "pd.DataFrame":
    from recloop.analysis import sql

    return sql(folder.path, "select * from metrics")


def _row(values: Mapping[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame([values])
