"""`recloop backtest`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from recloop.cli.data_flags import with_data_flags
from recloop.cli.options import Config, Data, Json, Quiet, Seed, Set, Taste


@with_data_flags
def backtest(
    data: Data,
    taste: Taste = None,
    seed: Seed = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a page with figures.")] = None,
    config: Config = None,
    overrides: Set = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Fit listeners on a log's past, and set what they play beside its real future."""
    import pyarrow as pa

    from recloop.api.backtest import run_backtest
    from recloop.configure import assignments, given
    from recloop.sources import Sources
    from recloop_analytics.formats import write_json, write_table

    flags = given(taste=taste, seed=seed, data=data_flags)
    report = run_backtest(Sources(data), config, flags, assignments(overrides), out, quiet)
    rows = pa.Table.from_pylist([row.model_dump() for row in report.backtest])
    (write_json if as_json else write_table)(rows.to_reader(), sys.stdout)
