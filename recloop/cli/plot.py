"""`recloop plot`."""

from pathlib import Path
from typing import Annotated

import typer

from recloop.cli.options import Runs
from recloop.cli.output import tell
from recloop_schemas.errors import InputError


def plot(
    runs: Runs,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .pdf, .svg or .png.")],
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metrics", "--metric", metavar="A,B", help="A panel for each. By default the report's first."
        ),
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option("--measure", metavar="NAME=SQL", help="A metric of your own. May be repeated."),
    ] = None,
    arms: Annotated[
        list[str] | None, typer.Option("--arm", metavar="NAME", help="Only this arm or run. May be repeated.")
    ] = None,
    figure: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="One of the report's figures, such as tradeoff or lorenz."),
    ] = None,
    columns: Annotated[
        int | None, typer.Option(metavar="1|2", help="3.3 or 7 inches wide. By default 1 for a single panel.")
    ] = None,
) -> None:
    """Draw a figure for a paper, legible in greyscale."""
    from recloop.api.plot import draw
    from recloop_analytics.collection import Collection

    if not all("=" in text for text in measures or ()):
        raise InputError("--measure takes NAME=SQL")
    queries = {name.strip(): query for name, _, query in (text.partition("=") for text in measures or ())}
    names = [name.strip() for listed in metrics or () for name in listed.split(",")]
    for caution in draw(Collection.open(*runs), names, queries, arms or (), figure, columns, None, out)[1]:
        tell(caution)
    tell(f"Wrote {out}")
