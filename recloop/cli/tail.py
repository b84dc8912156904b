"""`recloop tail`."""

import sys
from typing import Annotated, Any

import typer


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
    from pydantic_core import to_json

    from recloop.api.tail import each_event

    def write(rows: list[dict[str, Any]]) -> None:
        sys.stdout.buffer.write(b"".join(to_json(row, ensure_ascii=True) + b"\n" for row in rows))
        sys.stdout.flush()

    each_event(run, events or (), broker, write, follow=follow)
