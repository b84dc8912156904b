"""Test listeners that are fitted on a log's past against its real future."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recloop.configure import given, planned, refuse_unused
from recloop.progress import RunProgress
from recloop.sources import Sources
from recloop_listeners.taste import backtest as testing
from recloop_listeners.taste.protocol import TasteLog
from recloop_schemas.data.people import People
from recloop_schemas.data.taste_report import TasteReport
from recloop_schemas.errors import InputError
from recloop_schemas.files import PathLike
from recloop_schemas.settings.nesting import flatten, merge

if TYPE_CHECKING:
    import pandas as pd

    from recloop_ingest.load import Source

USED = ("taste", "seed", "data")


def backtest(
    data: "Source",
    *,
    items: "Source | None" = None,
    taste: object = None,
    seed: int | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
    **reading: Any,
) -> "pd.DataFrame":
    """A row for each `listener`: `real`, `fitted`, `popularity` and `own-past`.

    The columns are `gini`, `coverage`, `repeat_share`, `same_artist_share` and `distinct_items`, of the plays
    in the log's last fifth. `taste` is an import path or your own object. `out` gets a page with figures.
    Further keywords say how to read the data, as for `inspect`.
    """
    import pandas as pd

    report = run_backtest(
        Sources(data, None, items), config, given(taste=taste, seed=seed, data=reading), settings, out, quiet
    )
    return pd.DataFrame([row.model_dump() for row in report.backtest])


def run_backtest(
    sources: Sources,
    config: PathLike | None,
    flags: Mapping[str, Any],
    settings: Mapping[str, Any] | None,
    out: PathLike | None,
    quiet: bool,
) -> TasteReport:
    left_aside = refuse_unused("backtest", USED, config, settings)
    asked = flatten(merge({"data": flags.get("data", {})}, settings or {}))
    if unused := asked.keys() & {"data.test_share", "data.test_days", "taste.follows"}:
        raise InputError(
            f"backtest cannot honour the setting '{min(unused)}': it cuts the log itself, and runs no rounds"
        )
    with planned(config, {"protocol": "fitted", **flags}, settings) as plan:
        reading = plan.data.model_copy(update={"test_share": 0, "test_days": None})
        dataset, how = sources.under(settings).read(reading)
        progress, sessions, people = RunProgress(quiet=quiet), dataset.train, People.of(dataset, by_user=True)
        progress.say("\n".join(filter(None, [how.brief(), left_aside])))
        has_users = bool(sessions.users.any())
        times = people.times(sessions.plays, sessions.times) if how.dated else None
        log = TasteLog.of(dataset.catalogue, people.histories(sessions.plays), times)
        result = testing.backtest(plan.settings.taste, log, plan.settings.seed)
    report = TasteReport(
        people=people.count, has_users=has_users, parameters=result.parameters, backtest=result.rows
    )
    from recloop_analytics.report.listeners import describe, write_backtest

    progress.say(describe(report))
    if out is not None:
        progress.say(f"The page is in {write_backtest(report, result.plays, how, Path(out))}")
    return report
