"""`recloop demo`."""

from pathlib import Path
from typing import Annotated

import typer

from recloop.cli.output import tell


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder. runs/demo by default.")
    ] = None,
) -> None:
    """Compare the paper's algorithms on a small synthetic log, and write the report."""
    from recloop.api.demo import demo

    page = demo(out)
    tell("The report is ready:")
    print(page)
