"""`recloop serve`."""

from typing import Annotated

import typer

from recloop.cli.options import Plugins, Port, Run


def serve(
    run: Run,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs RECLOOP_TOKEN.")
    ] = "127.0.0.1",
    port: Port = 8000,
    plugins: Plugins = None,
    model_only: Annotated[
        bool, typer.Option("--model-only", help="Leave out the run's reranker, seed exclusion and padding.")
    ] = False,
) -> None:
    """Answer playlist requests over HTTP as a run would after its latest night."""
    from recloop.api.serve import serve

    serve(run, host=host, port=port, plugins=plugins or (), model_only=model_only)
