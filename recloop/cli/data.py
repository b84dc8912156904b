"""The commands `inspect` and `generate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from recloop.cli.data_flags import with_data_flags
from recloop.cli.shared import Config, Data, Json, Set, Test, tell
from recloop_schemas.reading import Reading, Size
from recloop_schemas.text import counted, printable


@with_data_flags
def inspect(
    data: Data,
    test: Test = None,
    config: Config = None,
    overrides: Set = None,
    as_json: Json = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Show how a log is read: layout, columns, sizes and dropped rows."""
    from recloop.configure import assignments, configure
    from recloop_ingest.load import load

    _, reading = load(data, test, configure(config, {"data": data_flags}, assignments(overrides)).data)
    typer.echo(json.dumps(reading.model_dump(), indent=2) if as_json else _describe(reading))


def generate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new .tsv, .csv, .tsv.gz or .parquet file.")],
    sessions: Annotated[int | None, typer.Option(metavar="N", help="10,000 by default.")] = None,
    items: Annotated[
        int | None, typer.Option(metavar="N", help="By default in proportion to sessions.")
    ] = None,
    artists: Annotated[
        int | None, typer.Option(metavar="N", help="By default in proportion to items.")
    ] = None,
    shape: Annotated[
        str | None, typer.Option(metavar="nowplaying|30music", help="Take the sizes of a public log.")
    ] = None,
    scale: Annotated[float, typer.Option(metavar="X", help="Multiply sessions, items and artists.")] = 1.0,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same log.")] = 0,
    item_table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write titles, artist names and genres.")
    ] = None,
) -> None:
    """Write a synthetic log."""
    from recloop import data

    log = data.generate(
        out,
        sessions=sessions,
        items=items,
        artists=artists,
        shape=shape,
        scale=scale,
        seed=seed,
        item_table=item_table,
    )
    size = Size(events=len(log), sessions=log["SessionId"].nunique(), items=log["ItemId"].nunique())
    tell(f"Wrote a synthetic log to {out}: {size}")


def _describe(reading: Reading) -> str:
    lengths = reading.session_lengths
    sections = {
        "Source": reading.source,
        "Layout": [reading.kind],
        "Columns": [f"{role}: {column}" for role, column in reading.columns.items()],
        "Size": [f"{reading.size}, {counted(reading.artists, 'artist')}"],
        "Time span": [reading.time_span],
        "Sessions": [
            reading.cut,
            f"{lengths.min:,} to {lengths.max:,} plays, median {lengths.median:g}, mean {lengths.mean:.1f}",
        ],
        "Gini of plays": [f"{reading.gini:.3f}"],
        "Training": [str(reading.train)],
        "Held out": [str(reading.test) if reading.test.sessions else "nothing"],
        "Dropped": [str(drop) for drop in reading.drops] or ["nothing"],
    }
    return "\n".join(
        f"{'' if number else heading:<15}{printable(line)}"
        for heading, lines in sections.items()
        for number, line in enumerate(lines)
    )
