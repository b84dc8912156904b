"""`recloop tail`."""

import json
import re
import sys
from typing import Annotated

import typer

_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


def tail(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's folder or, with --broker, its name.")],
    events: Annotated[
        list[str] | None,
        typer.Option(
            "--event", metavar="NAME", help="Only these, such as listens. By default all but the history."
        ),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the run ends.")] = False,
    broker: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Read from this Kafka broker.")
    ] = None,
) -> None:
    """Print a run's events as JSON lines, with your own ids."""

    from recloop.api.tail import Rows, each_event
    from recloop_analytics.database import connect

    def write(rows: Rows) -> None:
        if isinstance(rows, dict):
            text = json.dumps(rows, separators=(",", ":")) + "\n"
        else:
            lines = connection.from_arrow(rows).set_alias("block").select("to_json(block) || chr(10)")
            text = "".join(lines.to_arrow_table()[0].to_pylist())
        # Escaped, no character of an id can end a line or reach the terminal as a command.
        sys.stdout.write(text if text.isascii() else _NOT_ASCII.sub(_escaped, text))
        sys.stdout.flush()

    with connect() as connection:
        each_event(run, events or (), broker, write, follow=follow)


def _escaped(found: re.Match[str]) -> str:
    return json.dumps(found[0])[1:-1]
