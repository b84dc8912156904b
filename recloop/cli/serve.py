"""The command `serve`."""

from typing import Annotated

import typer

from recloop.cli.shared import Run


def serve(
    run: Run,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs RECLOOP_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="0 takes a free one.")] = 8000,
) -> None:
    """Answer playlist requests over HTTP from a run's latest model."""
    from recloop.serving import serve

    serve(run, host=host, port=port)
