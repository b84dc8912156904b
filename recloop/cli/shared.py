"""Arguments and output that several commands have in common."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from recloop_schemas.text import printable

Data = Annotated[list[Path], typer.Argument(metavar="DATA...", help="Files or folders of plays.")]
Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
Test = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Held-out sessions. By default the latest 5% of DATA.")
]
Algorithm = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="sknn (the default), cagh, gru4rec, narm, sasrec, sr, popular, random, module:Class or a URL.",
    ),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Decides every random draw. 0 by default.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Settings. Flags and --set win over it.")
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Any setting, such as listening.share=0.2. May be repeated."
    ),
]
Plugins = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin", metavar="NAME", help="Allow a module:Class or URL that the run uses. May be repeated."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]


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
