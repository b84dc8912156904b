"""The commands `inspect` and `generate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from recloop.cli.data_flags import with_data_flags
from recloop_schemas.options import parse
from recloop_schemas.reading import DataSettings, Reading, Size
from recloop_schemas.text import printable


@with_data_flags
def inspect(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="Files or folders of plays.")],
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="Held-out sessions.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Show how a log is read: layout, columns, sizes and dropped rows."""
    from recloop_ingest.load import load

    _, reading = load(data, test, parse(DataSettings, data_flags, "data."))
    print(reading.model_dump_json(indent=2, ensure_ascii=True) if as_json else _describe(reading))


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
    typer.echo(printable(f"Wrote a synthetic log to {out}: {_sizes(size)}"), err=True)


def _describe(reading: Reading) -> str:
    lengths = reading.session_lengths
    sections = {
        "Source": reading.source,
        "Layout": [reading.layout + ", synthetic" * reading.synthetic],
        "Columns": [f"{role}: {column}" for role, column in reading.columns.items()],
        "Size": [f"{_sizes(reading)}, {reading.artists:,} artists"],
        "Time span": [reading.time_span],
        "Sessions": [
            reading.cut,
            f"{lengths.min:,} to {lengths.max:,} plays, median {lengths.median:g}, mean {lengths.mean:.1f}",
        ],
        "Gini of plays": [f"{reading.gini:.3f}"],
        "Training": [_sizes(reading.train)],
        "Held out": [_sizes(reading.test) if reading.test.sessions else "nothing"],
        "Dropped": [str(drop) for drop in reading.drops] or ["nothing"],
    }
    return "\n".join(
        f"{'' if number else heading:<15}{printable(line)}"
        for heading, lines in sections.items()
        for number, line in enumerate(lines)
    )


def _sizes(size: Size | Reading) -> str:
    return f"{size.events:,} plays, {size.sessions:,} sessions, {size.items:,} items"
