"""`recloop sql`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from recloop.cli.output import tell
from recloop_schemas.errors import InputError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    LATEX = "latex"


def sql(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN... [QUERY]",
            help="Folders of runs, or of one study, and DuckDB SQL. Without it, a prompt.",
        ),
    ],
    text_format: Annotated[Format, typer.Option("--format", help="How to print the result.")] = Format.TABLE,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE.duckdb", help="Write a database for other DuckDB clients.")
    ] = None,
) -> None:
    """Query runs or a study with SQL."""
    from recloop_analytics.collection import Collection
    from recloop_analytics.export import export as write_database
    from recloop_analytics.formats import WRITERS

    query = arguments.pop() if len(arguments) > 1 and not os.path.isdir(arguments[-1]) else None  # noqa: PTH112
    collection = Collection.open(*arguments)
    if collection.synthetic:
        tell("These results are of synthetic data.")
    if export:
        write_database(collection, export)
        tell(f"Wrote {export}")
    with collection.database() as database:

        def answer(statement: str) -> None:
            with database.rows(statement) as result:
                if result.schema:
                    WRITERS[text_format](result, sys.stdout)

        if query is not None:
            answer(query)
        elif not export:
            _prompt(answer, database.views)


def _prompt(answer: Callable[[str], None], views: list[str]) -> None:
    """At a terminal a mistake costs one statement. In a script it ends the script."""
    if interactive := sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  It gives `input` its line editing and history.
        tell(f"Views: {', '.join(views)}")
        tell("End a statement with ; and leave with Ctrl-D.")
    for statement in _statements(interactive):
        try:
            answer(statement)
        except (InputError, KeyboardInterrupt) as error:
            if not interactive:
                raise
            tell(str(error) or "Interrupted")


def _statements(interactive: bool) -> Iterator[str]:
    lines: list[str] = []
    while True:
        try:
            line = input(("   > " if lines else "sql> ") * interactive)
        except EOFError:
            break
        except KeyboardInterrupt:
            if not interactive:
                raise
            lines = []
            tell("")
            continue
        if not lines and line.strip(" .;").lower() in ("quit", "exit"):
            return
        if lines or line.strip():
            lines.append(line)
        if line.rstrip().endswith(";"):
            yield "\n".join(lines)
            lines = []
    if lines:
        yield "\n".join(lines)
