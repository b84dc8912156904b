"""`recloop tune`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from recloop.cli.data_flags import with_data_flags
from recloop.cli.options import Algorithm, Config, Data, Json, Quiet, Rerank, Seed, Set, Test
from recloop.cli.output import show, tell
from recloop_schemas.errors import InputError

Search = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUES",
        help="A range, algorithm.k=10:500, or choices, algorithm.units=64,128. May be repeated.",
    ),
]


@with_data_flags
def tune(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="FILE.toml", help="A new settings file, for --config.")],
    algorithm: Algorithm = None,
    rerank: Rerank = None,
    trials: Annotated[int, typer.Option(metavar="N", help="Settings to try.")] = 20,
    minutes: Annotated[float | None, typer.Option(metavar="N", help="Start no trial after this.")] = None,
    metric: Annotated[str, typer.Option(metavar="hr@20|mrr@20", help="What to maximise.")] = "hr@20",
    search: Search = None,
    test: Test = None,
    seed: Seed = None,
    config: Config = None,
    overrides: Set = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Search an algorithm's settings on a validation split of the training sessions."""
    from recloop.api.tune import tune
    from recloop.configure import assignments, given
    from recloop_schemas.settings.nesting import merge

    rows = tune(
        data,
        test,
        out=out,
        search=dict(map(_searched, search or ())),
        trials=trials,
        minutes=minutes,
        metric=metric,
        config=config,
        settings=merge(
            given(algorithm=algorithm, rerank=rerank, seed=seed, data=data_flags), assignments(overrides)
        ),
        quiet=quiet,
    )
    show(
        {str(name): value for name, value in rows.drop(columns="error").to_dict("records")[0].items()},
        as_json,
    )
    if not quiet:
        tell(f"Wrote the best of {len(rows)} trials to {out}: use it with --config")


def _searched(text: str) -> tuple[str, Any]:
    from recloop.configure import json_or_text

    key, equals, values = (part.strip() for part in text.partition("="))
    if not equals or not values:
        raise InputError(f"--search takes KEY=LOW:HIGH or KEY=A,B,C, not '{text}'")
    if ":" in values and "," not in values:
        return key, tuple(map(json_or_text, values.split(":")))
    return key, list(map(json_or_text, values.split(",")))
