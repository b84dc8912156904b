"""One measurement: train a pipeline on real sessions, and ask it for the next plays of others."""

import time
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from recloop_analytics.metrics import accuracy_of
from recloop_recommenders.context import Past
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_recommenders.evaluation import prefix_batches, prefixes
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.protocol import Notify, Queries, TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.errors import InputError
from recloop_schemas.events.history import plays_table
from recloop_schemas.settings.run import Settings

CUTOFF = 20
USED = ("algorithm", "rerank", "playlist", "seed", "data")
"""The groups of settings that bear on it."""


class Accuracy(NamedTuple):
    hit_rate: float
    mrr: float
    ndcg: float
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
    figures = next_item_accuracy(pipeline, Past(catalogue, train), test, length=settings.playlist.length)
    return Accuracy(*figures, fitted - began, time.perf_counter() - fitted)


def next_item_accuracy(
    pipeline: Pipeline, past: Past, test: Ragged, cutoff: int = CUTOFF, length: int = 0
) -> tuple[float, float, float]:
    """Hit rate, MRR and NDCG in the first `cutoff` slots of each playlist, with every prefix as a query.

    A reranker's first slots can depend on the playlist's `length`, which is otherwise `cutoff`.
    """
    session, lengths = prefixes(test)
    keys = listener_keys(pipeline.seed, Purpose.ACCURACY, 0, np.arange(len(session), dtype=np.int32))
    playlists = [
        Ragged.from_padded(
            pipeline.playlists(Queries(queries, keys[rows]), max(length, cutoff), past).items[:, :cutoff]
        )
        for rows, queries in prefix_batches(test, session, lengths)
    ]
    answers = pa.table(
        {"session": session, "prefix_length": lengths, "playlist": Ragged.concat(playlists).to_arrow()}
    )
    figures = accuracy_of(answers, plays_table(test), cutoff)
    return figures["hit_rate"], figures["mrr"], figures["ndcg"]
