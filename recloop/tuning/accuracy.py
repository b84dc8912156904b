"""One measurement: train a pipeline on real sessions, and ask it for the next plays of others."""

import time
from typing import NamedTuple

from recloop_recommenders.context import Past
from recloop_recommenders.evaluation import CUTOFF, next_item_accuracy
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.protocol import Notify, TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.errors import InputError
from recloop_schemas.settings.run import Settings

USED = ("algorithm", "rerank", "playlist", "seed", "data")
"""The groups of settings that bear on it."""


class Accuracy(NamedTuple):
    hit_rate: float
    mrr: float
    fit_seconds: float
    answer_seconds: float


def check_measurable(command: str, settings: Settings) -> None:
    if settings.rerank.needs_rounds:
        raise InputError(
            f"{command} cannot honour rerank={settings.rerank.name}, which goes by earlier rounds, "
            "as it simulates none; `recloop run` measures its accuracy, and rerank=none leaves it out"
        )
    if settings.playlist.length < CUTOFF:
        raise InputError(
            f"{command} cannot honour a playlist.length below {CUTOFF}, the ranks that it measures"
        )


def measure(
    settings: Settings, catalogue: Catalogue, train: Ragged, test: Ragged, notify: Notify
) -> Accuracy:
    pipeline = Pipeline.of(settings, notify)
    began = time.perf_counter()
    pipeline.learn(TrainingLog.of_real(catalogue, train, settings.seed))
    fitted = time.perf_counter()
    notify("answering the held-out sessions")
    hit_rate, mrr = next_item_accuracy(
        pipeline, Past(catalogue, train), test, length=settings.playlist.length
    )
    return Accuracy(hit_rate, mrr, fitted - began, time.perf_counter() - fitted)
