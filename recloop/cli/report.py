"""`recloop report`."""

from pathlib import Path
from typing import Annotated

import typer

from recloop.cli.options import Runs
from recloop_schemas.text import printable


def report(
    runs: Runs,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR|FILE.html", help="By default RUN/report for one folder, and ./report for several."
        ),
    ] = None,
) -> None:
    """Write one self-contained HTML page, with its figures as SVG and PNG and its tables as CSV and LaTeX."""
    from recloop.api.report import report

    print(printable(str(report(*runs, out=out))))
