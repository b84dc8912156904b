"""`recloop evaluate`."""

from typing import Any

from recloop.cli.data_flags import with_data_flags
from recloop.cli.options import Algorithm, Config, Data, Json, Quiet, Rerank, Seed, Set, Test
from recloop.cli.output import show


@with_data_flags
def evaluate(
    data: Data,
    test: Test = None,
    algorithm: Algorithm = None,
    rerank: Rerank = None,
    seed: Seed = None,
    config: Config = None,
    overrides: Set = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Measure the next-item accuracy of a model's playlists, with no simulation."""
    from recloop.api.evaluate import evaluation
    from recloop.configure import assignments, given
    from recloop.sources import Sources

    flags = given(algorithm=algorithm, rerank=rerank, seed=seed, data=data_flags)
    show(evaluation(Sources(data, test), config, flags, assignments(overrides), quiet), as_json)
