"""Check a run against its own log."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recloop.api.status import describe
from recloop.progress import RunProgress
from recloop_analytics.metrics import check_metrics
from recloop_recommenders.plugins.objects import providing
from recloop_schemas.errors import InputError
from recloop_schemas.files import PathLike
from recloop_services.runners.kafka.runner import KafkaRunner
from recloop_services.runners.replay import replay as recompute
from recloop_streams.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd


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

    The columns are those of `status`, and `playlists`, which says whether they were recomputed.
    `from_kafka` first fills the new folder `run` from that broker. `to_kafka` then publishes the log on one.
    """
    import pandas as pd

    progress = RunProgress("replaying", quiet=quiet)
    return pd.DataFrame([check(Path(run), plugins, progress, from_kafka, to_kafka, name)])


def check(
    run: Path,
    plugins: Sequence[object],
    progress: RunProgress,
    from_kafka: str | None,
    to_kafka: str | None,
    name: str | None,
) -> dict[str, Any]:
    if (from_kafka and not name) or (name and not (from_kafka or to_kafka)):
        raise InputError("--name says which run to read with --from-kafka, or to write with --to-kafka")
    if from_kafka:
        from recloop_services.runners.kafka.copying import download

        download(KafkaRunner.of(run, from_kafka, name), run)
    folder = RunFolder(run)
    with providing(plugins), progress:
        as_logged = recompute(folder, progress, plugins)
        check_metrics(folder)
    result = describe(folder, []) | {
        "playlists": f"taken as logged: {as_logged}" if as_logged else "recomputed"
    }
    if to_kafka:
        from recloop_services.runners.kafka.copying import publish

        publish(target := KafkaRunner.of(run, to_kafka, name), run)
        result["name"] = target.name
    return result
