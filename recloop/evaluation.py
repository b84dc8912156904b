"""A model's next-item accuracy, with no simulation."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from recloop.configure import PathLike, Plan, configure, given
from recloop.progress import RunProgress
from recloop_ingest.load import Source, load
from recloop_recommenders import plugins
from recloop_recommenders.evaluation import next_item_accuracy
from recloop_recommenders.protocol import TrainingLog
from recloop_recommenders.registry import build_recommender
from recloop_schemas.errors import InputError
from recloop_services.opening import check_fit

if TYPE_CHECKING:
    import pandas as pd


def evaluate(
    data: Source,
    test: "Source | None" = None,
    *,
    items: "Source | None" = None,
    algorithm: object = None,
    seed: int | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """One row with `hr@20` and `mrr@20` over every prefix of the held-out sessions, and `fit_seconds`."""
    import pandas as pd

    plan = configure(
        config,
        settings,
        given(algorithm=None if algorithm is None else plugins.name_of(algorithm), seed=seed),
    )
    with plugins.providing([algorithm]):
        return pd.DataFrame([measure(data, test, plan, RunProgress(quiet=quiet), items)])


def measure(
    data: Source, test: "Source | None", plan: Plan, progress: RunProgress, items: "Source | None" = None
) -> dict[str, Any]:
    dataset, reading = load(data, test, plan.data, items=items)
    if not len(dataset.test):
        raise InputError(
            "there are no held-out sessions to evaluate on: give --test, or a larger --test-share"
        )
    check_fit(plan.settings, dataset.catalogue)
    progress.say(reading.brief())
    with progress:
        model = build_recommender(plan.settings, progress.note)
        began = time.perf_counter()
        model.fit(TrainingLog(dataset.catalogue, [dataset.train.plays]))
        fitted = time.perf_counter()
        progress.note("answering the held-out sessions")
        hit_rate, mrr = next_item_accuracy(model, dataset.test.plays, plan.settings.seed)
    return {
        "algorithm": plan.settings.algorithm.name,
        "hr@20": hit_rate,
        "mrr@20": mrr,
        "queries": len(dataset.test.plays.values) - len(dataset.test),
        "fit_seconds": round(fitted - began, 3),
        "answer_seconds": round(time.perf_counter() - fitted, 3),
        "synthetic": reading.synthetic,
    }
