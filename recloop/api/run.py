"""Run a simulation."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recloop import lifecycle
from recloop.api.sql import sql
from recloop.configure import PathLike, Plan, given, planned
from recloop.progress import RunProgress
from recloop.sources import Input, Sources
from recloop_services.runners.protocol import Runner
from recloop_services.runners.registry import runner_for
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
    taste: object = None,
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

    `algorithm`, `rerank`, `choice` and `taste` each take a name, an import path or your own object.
    `settings` takes any others, nested or dotted: `{"listening.share": 0.2, "data.gap_minutes": 20}`.
    They win over the arguments, as `--set` does over flags, and the arguments win over `config`.
    A `broker` puts the run on Kafka, under `name`. With `replicas=0`, its services run elsewhere.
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
    sources, runner = (
        Sources(data, test, items).under(settings),
        runner_for(Path(out), broker, name, replicas),
    )
    with planned(config, flags, settings) as plan:
        simulate(Path(out), sources, plan, runner, RunProgress(quiet=quiet))
    return sql(out, "from metrics")


def simulate(
    out: Path, source: Sources | Input, plan: Plan, runner: Runner, progress: RunProgress
) -> RunFolder:
    with lifecycle.start(out, source, plan, runner, progress) as writer:
        return lifecycle.finish(writer, runner, progress)
