"""`recloop generate`."""

from pathlib import Path
from typing import Annotated

import typer

from recloop.cli.output import tell
from recloop_schemas.data.ingest_report import Size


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
    users: Annotated[
        int | None, typer.Option(metavar="N", help="By default one for ten sessions. 0 for none.")
    ] = None,
    releases: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Of the items, those that come out during the log. 0.05 by default."
        ),
    ] = None,
    item_table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write titles, artists, genres and dates.")
    ] = None,
) -> None:
    """Write a synthetic log."""
    from recloop.api.generate import generate

    log = generate(
        out,
        sessions=sessions,
        items=items,
        artists=artists,
        shape=shape,
        scale=scale,
        seed=seed,
        users=users,
        releases=releases,
        item_table=item_table,
    )
    size = Size(events=len(log), sessions=log["SessionId"].nunique(), items=log["ItemId"].nunique())
    tell(f"Wrote a synthetic log to {out}: {size}")
