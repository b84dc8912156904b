"""Next-item accuracy, with no simulation."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from recloop.configure import given, planned, refuse_unused
from recloop.progress import RunProgress
from recloop.sources import Sources
from recloop.tuning.accuracy import USED, check_measurable, measure
from recloop_recommenders.pipeline import Pipeline
from recloop_schemas.errors import InputError
from recloop_schemas.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

    from recloop_ingest.load import Source


def evaluate(
    data: "Source",
    test: "Source | None" = None,
    *,
    items: "Source | None" = None,
    algorithm: object = None,
    rerank: object = None,
    seed: int | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
    **reading: Any,
) -> "pd.DataFrame":
    """One row with `hr@20`, `mrr@20` and `ndcg@20` over every prefix of the held-out sessions.

    The playlists are those that a run would give: reranked, padded and without the seed, if so set.
    The other columns are `algorithm`, `rerank`, `queries`, `fit_seconds`, `answer_seconds` and `synthetic`.
    Further keywords say how to read the data, as for `inspect`.
    """
    import pandas as pd

    flags = given(algorithm=algorithm, rerank=rerank, seed=seed, data=reading)
    return pd.DataFrame([evaluation(Sources(data, test, items), config, flags, settings, quiet)])


def evaluation(
    sources: Sources,
    config: PathLike | None,
    flags: Mapping[str, Any],
    settings: Mapping[str, Any] | None,
    quiet: bool,
) -> dict[str, Any]:
    with planned(config, flags, settings) as plan:
        left_aside = refuse_unused("evaluate", USED, config, settings)
        check_measurable("evaluate", plan.settings)
        dataset, reading = sources.under(settings).read(plan.data)
        if not len(dataset.test):
            raise InputError(
                "there are no held-out sessions to evaluate on: give --test, or a larger --test-share"
            )
        Pipeline.of(plan.settings).check(dataset.catalogue)
        progress, test = RunProgress(quiet=quiet), dataset.test.plays
        progress.say("\n".join(filter(None, [reading.brief(), left_aside])))
        with progress:
            accuracy = measure(plan.settings, dataset.catalogue, dataset.train.plays, test, progress.note)
    return {
        "algorithm": plan.settings.algorithm.name,
        "rerank": plan.settings.rerank.name,
        "hr@20": accuracy.hit_rate,
        "mrr@20": accuracy.mrr,
        "ndcg@20": accuracy.ndcg,
        "queries": len(test.values) - len(test),
        "fit_seconds": round(accuracy.fit_seconds, 3),
        "answer_seconds": round(accuracy.answer_seconds, 3),
        "synthetic": reading.synthetic,
    }
