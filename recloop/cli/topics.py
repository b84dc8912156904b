"""`recloop topics`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from recloop.cli.options import Json
from recloop.cli.output import tell


def topics(
    broker: Annotated[str, typer.Option(metavar="HOST:PORT", help="The Kafka broker.")],
    delete: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Delete the topics of this finished folder's run.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the runs on a broker, or delete one's topics."""
    import pyarrow as pa

    from recloop.api.topics import remaining
    from recloop_analytics.formats import write_json, write_table

    rows = remaining(broker, delete)
    if delete:
        tell(f"Deleted the topics of {delete}")
    if rows or as_json:
        (write_json if as_json else write_table)(pa.Table.from_pylist(rows).to_reader(), sys.stdout)
    else:
        tell(f"The broker at {broker} has no runs")
