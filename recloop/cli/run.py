"""`recloop run`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recloop.cli.data_flags import with_data_flags
from recloop.cli.options import (
    Algorithm,
    Broker,
    Choice,
    Config,
    Data,
    Name,
    NoServices,
    Quiet,
    Replicas,
    Rerank,
    Seed,
    Set,
    Taste,
    Test,
)
from recloop.cli.output import tell
from recloop_schemas.errors import DamagedLogError, InputError

if TYPE_CHECKING:
    from recloop_streams.folder import RunFolder


@with_data_flags
def run(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new folder for the run.")],
    test: Test = None,
    algorithm: Algorithm = None,
    rerank: Rerank = None,
    choice: Choice = None,
    taste: Taste = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="paper|released|fitted",
            help="The paper's text (the default), its authors' program, or listeners fitted to the log.",
        ),
    ] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="30 by default.")] = None,
    seed: Seed = None,
    config: Config = None,
    overrides: Set = None,
    broker: Broker = None,
    name: Name = None,
    replicas: Replicas = None,
    no_services: NoServices = False,
    replace: Annotated[bool, typer.Option("--replace", help="Delete the run that RUN holds.")] = False,
    quiet: Quiet = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Run one simulation."""
    from recloop.api.run import simulate
    from recloop.configure import assignments, given, planned
    from recloop.progress import RunProgress
    from recloop.sources import Sources
    from recloop_services.runners.registry import runner_for

    flags = given(
        algorithm=algorithm,
        rerank=rerank,
        choice=choice,
        taste=taste,
        protocol=protocol,
        rounds=rounds,
        seed=seed,
    )
    with planned(config, flags | {"data": data_flags}, assignments(overrides)) as plan:
        runner = runner_for(out, broker, name, 0 if no_services else replicas)
        with resumable(out):
            progress = RunProgress(quiet=quiet)
            summarise(simulate(out, Sources(data, test), plan, runner, progress, replace=replace), quiet)


@contextmanager
def resumable(run: Path) -> Iterator[None]:
    """Adds the way on to any failure that leaves a run to carry on."""
    from recloop_streams.folder import PENDING, holds_run

    try:
        yield
    except (InputError, DamagedLogError):
        raise
    except BaseException as error:
        if isinstance(error, MemoryError):
            error.add_note(
                "It would run out again at the same point. Free some memory, or start anew with a "
                "lower listening.share."
            )
        elif holds_run(run) or (run / PENDING).is_file():
            error.add_note(f"Nothing is lost. To carry on: recloop resume {shlex.quote(str(run))}")
        raise


def summarise(folder: "RunFolder", quiet: bool) -> None:
    from recloop_analytics.metrics import read_metrics

    if quiet:
        return
    metrics, name = read_metrics(folder).to_pylist(), shlex.quote(str(folder.path))
    first, last = metrics[0], metrics[-1]
    changes = [
        f"{label} {first[column]:{form}} to {last[column]:{form}}"
        for label, column, form in (
            ("Gini", "gini", ".3f"),
            ("coverage", "coverage", ","),
            ("F1", "f1", ".3f"),
        )
        if None not in (first[column], last[column])
    ]
    tell(f"Finished {folder.goal} rounds: {', '.join(changes)}")
    tell(f'Next: recloop report {name}, or recloop sql {name} "select * from metrics"')
