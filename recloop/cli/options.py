"""Arguments and options that several commands have in common."""

from pathlib import Path
from typing import Annotated, Any

import typer

from recloop_schemas.settings.algorithms import AlgorithmSettings
from recloop_schemas.settings.choice_models import ChoiceSettings
from recloop_schemas.settings.components import Component
from recloop_schemas.settings.rerankers import RerankSettings

Data = Annotated[list[Path], typer.Argument(metavar="DATA...", help="Files or folders of plays.")]
Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
Runs = Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of runs, or of one study.")]
Port = Annotated[int, typer.Option(metavar="N", help="0 takes a free one.")]
Test = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Held-out sessions. By default the latest 5% of DATA.")
]


def _by_name(family: type[Component], others: str) -> Any:
    default, *names = family.names()
    return typer.Option(metavar="NAME", help=f"{default} (the default), {', '.join(names)}{others}.")


Algorithm = Annotated[str | None, _by_name(AlgorithmSettings, ", module:Class or a URL")]
Rerank = Annotated[str | None, _by_name(RerankSettings, " or module:Class")]
Choice = Annotated[str | None, _by_name(ChoiceSettings, " or module:Class")]
Taste = Annotated[
    str | None, typer.Option(metavar="NAME", help="The listeners' taste: chain or module:Class.")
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


def _kafka(*flags: str, **details: Any) -> Any:
    return typer.Option(*flags, rich_help_panel="Kafka", **details)


Broker = Annotated[
    str | None, _kafka(metavar="HOST:PORT", help="Run on this Kafka broker, or with 'none' in one process.")
]
Name = Annotated[
    str | None,
    _kafka("--name", metavar="NAME", help="The run's name on the broker. By default made from the folder's."),
]
Replicas = Annotated[
    int | None,
    _kafka(metavar="N", min=1, help="Seeders, recommenders and listeners to start. 1 of each by default."),
]
NoServices = Annotated[
    bool, _kafka("--no-services", help="Start only the archiver, and use services that run elsewhere.")
]
FromKafka = Annotated[
    str | None,
    _kafka(metavar="HOST:PORT", help="First fill the new folder RUN from the run of that --name."),
]
ToKafka = Annotated[str | None, _kafka(metavar="HOST:PORT", help="Then publish the log on this broker.")]
