"""`recloop study`."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from recloop.cli.data_flags import with_data_flags
from recloop.cli.options import Broker, Quiet, Set, Test
from recloop.cli.output import tell


@with_data_flags
def study(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The arms, seeds and baseline.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of a study to carry on.")],
    data: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Plays, in place of the study file's.")
    ] = None,
    test: Test = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="Rounds in every run.")] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Use seeds 0 to N - 1.")] = None,
    arms: Annotated[
        list[str] | None,
        typer.Option("--arms", "--arm", metavar="A,B", help="Only the arms with these names or grid values."),
    ] = None,
    overrides: Set = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs at once. By default as many as cores and memory allow."),
    ] = None,
    broker: Broker = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers do the runs.")
    ] = None,
    redo: Annotated[
        bool, typer.Option("--redo", help="Simulate again the runs made with another version of a plug-in.")
    ] = False,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Also replace the runs that were made with other settings or data."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check and estimate.")] = False,
    quiet: Quiet = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Run many simulations, compare them and write the report."""
    from recloop.configure import assignments, given
    from recloop.studies.file import StudyFile
    from recloop.studies.study import conduct
    from recloop_analytics.formats import write_table
    from recloop_schemas.settings.nesting import merge

    flags = merge(given(rounds=rounds, data=data_flags or None), assignments(overrides))
    if cluster:  # Dask logs a traceback for each failure, beside our own message.
        logging.disable(logging.ERROR)
    study_file = StudyFile(file, flags, seeds)
    only = [name.strip() for names in arms or () for name in names.split(",")]
    try:
        outcome = conduct(
            study_file,
            out,
            data,
            test,
            arms=only,
            jobs=jobs,
            broker=broker,
            cluster=cluster,
            redo=redo,
            replace=replace,
            quiet=quiet,
            dry_run=dry_run,
        )
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("Nothing is lost. The same command carries the study on.")
        raise
    if outcome.collection:
        if comparison := outcome.collection.comparison:
            shown = ["arm", "baseline", "metric", "difference", "low", "high", "p_holm", "verdict"]
            shown += [name for name in ("margin_verdict", "reason") if comparison[name].drop_null()]
            write_table(comparison.select(shown).to_reader(), sys.stdout)
        tell(f"The report is in {outcome.page}")
    outcome.check()
