"""`recloop service`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from recloop.cli.options import Plugins
from recloop.cli.output import tell
from recloop_schemas.errors import InputError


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
    from recloop_services.runners.kafka.service import serve_until_stopped
    from recloop_streams.kafka.connection import Broker
    from recloop_streams.writer import FolderWriter

    if (service == "archiver") != (out is not None):
        raise InputError("the archiver, and no other service, takes --out RUN")
    server, writer = Broker(broker), FolderWriter(out, lock) if out else None
    serve_until_stopped(service.value, server, name, plugins or (), writer, tell, supervised=supervised)
