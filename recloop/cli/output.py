"""Results on stdout, and messages on stderr."""

import json
from collections.abc import Mapping
from typing import Any

import typer

from recloop_schemas.text import printable


def show(values: Mapping[str, Any], as_json: bool) -> None:
    """A result on stdout."""
    if as_json:
        print(json.dumps(values, indent=2))
        return
    width = max(map(len, values)) + 2
    for name, value in values.items():
        print(f"{name:<{width}}{printable(f'{value:.4g}' if isinstance(value, float) else str(value))}")


def tell(message: str) -> None:
    """A message on stderr."""
    typer.echo("\n".join(map(printable, message.split("\n"))), err=True)
