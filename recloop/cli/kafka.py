"""The commands `service` and `tail`, and the options that put a run on Kafka."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from recloop.cli.shared import Plugins, tell
from recloop_schemas.errors import InputError


def _option(*flags: str, **details: Any) -> Any:
    return typer.Option(*flags, rich_help_panel="Kafka", **details)


Broker = Annotated[
    str | None, _option(metavar="HOST:PORT", help="Run on this Kafka broker, or with 'none' in one process.")
]
Name = Annotated[
    str | None,
    _option(
        "--name", metavar="NAME", help="The run's name on the broker. By default made from the folder's."
    ),
]
Replicas = Annotated[
    int | None,
    _option(metavar="N", min=1, help="Seeders, recommenders and listeners to start. 1 of each by default."),
]
NoServices = Annotated[
    bool, _option("--no-services", help="Start only the archiver, and use services that run elsewhere.")
]
FromKafka = Annotated[
    str | None,
    _option(metavar="HOST:PORT", help="First fill the new folder RUN from the run of that --name."),
]
ToKafka = Annotated[str | None, _option(metavar="HOST:PORT", help="Then publish the log on this broker.")]


class ServiceName(StrEnum):
    coordinator = "coordinator"
    seeder = "seeder"
    recommender = "recommender"
    listener = "listener"
    archiver = "archiver"


def service(
    service: Annotated[ServiceName, typer.Argument(metavar="SERVICE", help=", ".join(ServiceName) + ".")],
    broker: Annotated[str, typer.Option(metavar="HOST:PORT", help="The Kafka broker.")],
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The run to serve. It need not exist yet.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="The archiver's folder.")] = None,
    plugins: Plugins = None,
    supervised: Annotated[bool, typer.Option(hidden=True)] = False,
    lock: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run one service of a simulation on Kafka, until it is stopped."""
    from recloop_services.kafka.service import serve_until_stopped
    from recloop_streams.kafka.connection import Broker
    from recloop_streams.writer import FolderWriter

    if (service == "archiver") != (out is not None):
        raise InputError("the archiver, and no other service, takes --out RUN")
    server, writer = Broker(broker), FolderWriter(out, lock) if out else None
    serve_until_stopped(service.value, server, name, plugins or (), writer, tell, supervised=supervised)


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

    from recloop.tailing import each_event

    def write(rows: list[dict[str, Any]]) -> None:
        sys.stdout.buffer.write(b"".join(to_json(row, ensure_ascii=True) + b"\n" for row in rows))
        sys.stdout.flush()

    each_event(run, events or (), broker, write, follow=follow)
