"""`recloop resume`."""

from typing import Annotated

import typer

from recloop.cli.options import Broker, Name, NoServices, Plugins, Quiet, Replicas, Run
from recloop.cli.run import resumable, summarise


def resume(
    run: Run,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", help="Extend the run to this many rounds.")
    ] = None,
    plugins: Plugins = None,
    redo: Annotated[
        bool,
        typer.Option(
            "--redo", help="Simulate it again from its first step, with the plug-ins as they are now."
        ),
    ] = False,
    broker: Broker = None,
    name: Name = None,
    replicas: Replicas = None,
    no_services: NoServices = False,
    quiet: Quiet = False,
) -> None:
    """Carry on after any interruption, mend a damaged folder, or extend a finished run."""
    from recloop import lifecycle
    from recloop.progress import RunProgress
    from recloop_services.runners.registry import last_runner

    runner = last_runner(run, broker, name, 0 if no_services else replicas)
    progress = RunProgress(quiet=quiet)
    with resumable(run):
        summarise(lifecycle.resume(run, rounds, plugins or (), runner, progress, redo=redo), quiet)
