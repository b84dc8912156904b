"""How long a run will take, from a second of trial training and scoring on this machine."""

import time
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from recloop_recommenders.algorithms.neural.batches import lone_steps
from recloop_recommenders.algorithms.neural.devices import computing
from recloop_recommenders.algorithms.neural.model import NeuralRecommender
from recloop_recommenders.algorithms.neural.scoring import SCORES_PER_DEVICE_BLOCK, Scorer
from recloop_recommenders.algorithms.neural.trainer import Trainer, batch_size
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.settings.run import Settings
from recloop_schemas.text import spoken

TRIAL_SECONDS, TRIAL_EPOCHS, TRIAL_QUERIES, TRIAL_LENGTH = 0.5, 10, 512, 50
BYTES_PER_CUDA_CONTEXT = 1e9


@dataclass(frozen=True)
class DurationEstimate:
    seconds: float
    first_training: float
    """The part of `seconds` that goes into the first model."""
    message: str
    """The duration and the settings that shorten it, in two sentences."""
    card_memory: float
    """Bytes that a run needs on its GPU, or 0 on the CPU."""


def nightly_targets(settings: Settings, real: Ragged, rounds: int) -> list[int]:
    """How many plays each night's epoch predicts, if playlists are long enough for every listening slot."""
    retraining, listening = settings.retraining, settings.listening
    if retraining.mode == "never":
        return []
    kept = len(real.values) - len(real) if retraining.real else 0
    per_round = len(real) * listening.share * (listening.listens + settings.seeds.length - 1)
    days = range(retraining.every, rounds + 1, retraining.every)
    return [kept + round(per_round * min(done, retraining.window or done)) for done in days]


def estimate(settings: Settings, dataset: Dataset, rounds: int) -> DurationEstimate:
    """The time that the model will spend training and answering in a run of `rounds` rounds."""
    model, real = NeuralRecommender(settings, lambda _: None), dataset.train.plays
    algorithm, items = model.network.settings, len(dataset.catalogue)
    first, nights = len(real.values) - len(real), nightly_targets(settings, real, rounds)
    random = np.random.default_rng(0)
    with computing():
        weights = Weights(model.network, items, random, model.device)
        per_query = _seconds_per_query(weights, settings.playlist.length)
        # Cut short, so that the trial's batches are full.
        trial = real.take(np.arange(len(real)), np.minimum(real.lengths, TRIAL_LENGTH))

        @cache
        def per_target(size: int) -> float:
            return _seconds_per_target(Trainer(model.network, weights, trial, random, size))

        def epoch(targets: int, size: int, has_real: bool) -> float:
            lone = lone_steps(real, size, targets) if has_real and model.network.context is None else 0
            return targets * per_target(size) + (lone * per_target(1) if lone > TRIAL_LENGTH else 0)

        training = first_training = algorithm.epochs * epoch(first, batch_size(algorithm, first), True)
        for targets in nights:
            size = batch_size(algorithm, nights[-1])
            training += settings.retraining.epochs * epoch(targets, size, settings.retraining.real)
    asked = len(real) * (1 + settings.listening.share * settings.retraining.every)
    seconds = training + (len(nights) + 1) * per_query * (
        min(items, asked) if settings.seeds.length == 1 else asked
    )
    return DurationEstimate(
        seconds,
        first_training,
        f"{algorithm.name} will take about {spoken(seconds)} on {model.device} to train and answer. "
        "To shorten that, lower listening.share, the rounds or algorithm.epochs, set retraining.window, or "
        f"{'use a GPU' if model.device.type == 'cpu' else 'raise algorithm.batch_size'}.",
        _card_memory(model.device),
    )


def _card_memory(device: torch.device) -> float:
    """What the trial took, with a process's own share and a block of scores with its sorting."""
    if device.type == "cpu":
        return 0
    return torch.cuda.max_memory_reserved(device) + BYTES_PER_CUDA_CONTEXT + 2 * 4 * SCORES_PER_DEVICE_BLOCK


def _seconds_per_target(trainer: Trainer) -> float:
    """Leaving out the first steps, which load the kernels or record the graphs."""
    marks = []
    for epoch, done, _ in trainer.run(TRIAL_EPOCHS):
        marks.append((time.perf_counter(), epoch * trainer.targets + done))
        if marks[-1][0] > marks[0][0] + TRIAL_SECONDS:
            break
    return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1]) if marks else 0


def _seconds_per_query(weights: Weights, length: int) -> float:
    scorer, vectors = Scorer(weights.items), weights.items[:TRIAL_QUERIES]
    ties = np.zeros(len(vectors), np.uint64)
    with computing():
        scorer.best(vectors[:1], ties[:1], length)  # Loads the kernels.
        started = time.perf_counter()
        scorer.best(vectors, ties, length)
    return (time.perf_counter() - started) / len(vectors)
