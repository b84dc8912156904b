"""`recloop view`."""

import os
from typing import Annotated

import typer

from recloop.cli.options import Port, Runs


def view(
    runs: Runs,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Whoever reaches it can read the log.")
    ] = "127.0.0.1",
    port: Port = 8400,
) -> None:
    """Show the report as a local site that follows the runs, with pages for tracks, artists and listeners."""
    from recloop.api.view import view

    os.nice(5)  # The run that is being watched comes first.
    view(*runs, host=host, port=port)
