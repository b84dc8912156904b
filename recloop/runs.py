"""Run a simulation, carry it on, check it and ask how it stands."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from recloop import launch
from recloop.broker import download, place, place_again, upload
from recloop.configure import PathLike, configure, given
from recloop.progress import RunProgress
from recloop_schemas.errors import InputError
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
    broker: str | None = None,
    name: str | None = None,
    replicas: int | None = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Simulate into the new folder `out`, and return the metrics of each iteration.

    `algorithm`, `rerank` and `choice` each take a name, an import path or your own object.
    `settings` takes any others, nested or dotted: `{"listening.share": 0.2, "data.gap_minutes": 20}`.
    A `broker` puts the run on Kafka, under `name`. With `replicas=0`, its services run elsewhere.
    """
    from recloop_recommenders import plugins

    parts = given(algorithm=algorithm, rerank=rerank, choice=choice)
    names = {part: plugins.name_of(value) for part, value in parts.items()}
    plan = configure(config, settings, names, given(protocol=protocol, rounds=rounds, seed=seed))
    with plugins.providing(list(parts.values())):
        return _metrics(
            launch.start(
                data, test, plan, out, RunProgress(quiet=quiet), items, place(out, broker, name, replicas)
            )
        )


def resume(
    run: PathLike,
    *,
    rounds: int | None = None,
    plugins: Sequence[object] = (),
    broker: str | None = None,
    name: str | None = None,
    replicas: int | None = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Carry on after any interruption, or extend the run to `rounds`, and return the metrics.

    `plugins` names again each import path, address or object that the run uses.
    A run on Kafka goes on where it was, unless `broker` is another, or "none".
    """
    from recloop_recommenders.plugins import providing

    with providing(plugins):
        return _metrics(
            launch.carry_on(
                run, rounds, plugins, RunProgress(quiet=quiet), place_again(run, broker, name, replicas)
            )
        )


def replay(
    run: PathLike,
    *,
    plugins: Sequence[object] = (),
    from_kafka: str | None = None,
    to_kafka: str | None = None,
    name: str | None = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Check the run against its log and return its status. A difference raises `DamagedLogError`.

    `from_kafka` first fills the new folder `run` from that broker. `to_kafka` then publishes the log on one.
    """
    return _row(check(run, plugins, RunProgress("replaying", quiet=quiet), from_kafka, to_kafka, name))


def status(run: PathLike) -> "pd.DataFrame":
    """One row with the run's `state`, `rounds_done`, `digest` and more."""
    return _row(describe(RunFolder(run)))


def check(
    run: PathLike,
    plugins: Sequence[object],
    progress: RunProgress,
    from_kafka: str | None = None,
    to_kafka: str | None = None,
    name: str | None = None,
) -> dict[str, Any]:
    from recloop_analytics.metrics import check_metrics
    from recloop_recommenders.plugins import providing
    from recloop_services import replay

    if (from_kafka and not name) or (name and not (from_kafka or to_kafka)):
        raise InputError("--name says which run to read with --from-kafka, or to write with --to-kafka")
    source, target = (place(run, broker, name) if broker else None for broker in (from_kafka, to_kafka))
    if source:
        download(source, run)
    folder = RunFolder(run)
    with providing(plugins), progress:
        as_logged = replay.replay(folder, progress, plugins)
        check_metrics(folder)
    result = describe(folder) | {"playlists": f"taken as logged: {as_logged}" if as_logged else "recomputed"}
    if target:
        upload(target, run)
        result["name"] = target.name
    return result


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
