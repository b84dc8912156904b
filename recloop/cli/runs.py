"""The commands that make, carry on and check runs."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recloop.cli.data_flags import with_data_flags
from recloop.cli.kafka import Broker, FromKafka, Name, NoServices, Replicas, ToKafka
from recloop.cli.shared import Algorithm, Config, Data, Json, Plugins, Quiet, Run, Seed, Set, Test, show, tell
from recloop_schemas.errors import DamagedLogError, InputError

if TYPE_CHECKING:
    from recloop_streams.folder import RunFolder


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder. runs/demo by default.")
    ] = None,
) -> None:
    """Compare the paper's algorithms on a small synthetic log, and write the report."""
    from recloop.demonstration import demo

    page = demo(out)
    tell("The report is ready:")
    print(page)


@with_data_flags
def run(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new folder for the run.")],
    test: Test = None,
    algorithm: Algorithm = None,
    rerank: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="none (the default), exposure, consumption, artist-cap, group, explore or module:Class.",
        ),
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="paper|released", help="The paper's text (the default), or its authors' program."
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
    quiet: Quiet = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Run one simulation."""
    from recloop import launch
    from recloop.broker import place
    from recloop.configure import assignments, configure, given
    from recloop.progress import RunProgress

    flags = given(algorithm=algorithm, rerank=rerank, protocol=protocol, rounds=rounds, seed=seed)
    plan = configure(config, flags, {"data": data_flags}, assignments(overrides))
    kafka = place(out, broker, name, 0 if no_services else replicas)
    with _resumable(out):
        _summarise(launch.start(data, test, plan, out, RunProgress(quiet=quiet), kafka=kafka), quiet)


def resume(
    run: Run,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", help="Extend the run to this many rounds.")
    ] = None,
    plugins: Plugins = None,
    broker: Broker = None,
    name: Name = None,
    replicas: Replicas = None,
    no_services: NoServices = False,
    quiet: Quiet = False,
) -> None:
    """Carry on after any interruption, or extend a finished run."""
    from recloop import launch
    from recloop.broker import place_again
    from recloop.progress import RunProgress

    kafka = place_again(run, broker, name, 0 if no_services else replicas)
    with _resumable(run):
        _summarise(launch.carry_on(run, rounds, plugins or (), RunProgress(quiet=quiet), kafka), quiet)


def replay(
    run: Run,
    plugins: Plugins = None,
    from_kafka: FromKafka = None,
    to_kafka: ToKafka = None,
    name: Name = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Recompute a run from its log, and exit with 1 at the first difference."""
    from recloop.progress import RunProgress
    from recloop.runs import check

    result = check(run, plugins or (), RunProgress("replaying", quiet=quiet), from_kafka, to_kafka, name)
    tell("The checksums, the events and the metrics all agree.")
    show(result, as_json)


def status(run: Run, as_json: Json = False) -> None:
    """Show how far a run has come, and its digest."""
    from recloop.runs import describe
    from recloop_streams.folder import RunFolder

    show(describe(RunFolder(run)), as_json)


@with_data_flags
def evaluate(
    data: Data,
    test: Test = None,
    algorithm: Algorithm = None,
    seed: Seed = None,
    config: Config = None,
    overrides: Set = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Measure a model's next-item accuracy, with no simulation."""
    from recloop.configure import assignments, configure, given
    from recloop.evaluation import measure
    from recloop.progress import RunProgress

    plan = configure(
        config, given(algorithm=algorithm, seed=seed), {"data": data_flags}, assignments(overrides)
    )
    show(measure(data, test, plan, RunProgress(quiet=quiet)), as_json)


@contextmanager
def _resumable(run: Path) -> Iterator[None]:
    """Adds the way on to any failure that leaves a run to carry on."""
    from recloop_streams.folder import PENDING, holds_run

    try:
        yield
    except (InputError, DamagedLogError):
        raise
    except BaseException as error:
        if holds_run(run) or (run / PENDING).is_file():
            error.add_note(f"Nothing is lost. To carry on: recloop resume {shlex.quote(str(run))}")
        raise


def _summarise(folder: "RunFolder", quiet: bool) -> None:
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
