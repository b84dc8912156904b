"""The neural networks behind the recommender protocol."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.algorithms.neural.device_choice import choose_device
from recloop_recommenders.algorithms.neural.devices import computing, describe
from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.scoring import Scorer, encode
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_recommenders.draws import Purpose, stream
from recloop_recommenders.protocol import Notify, Queries, Ranking, TrainingLog
from recloop_recommenders.registry import build
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.errors import RecloopError
from recloop_schemas.settings.neural import NeuralSettings
from recloop_schemas.settings.run import Settings
from recloop_schemas.text import spoken

SECONDS_PER_REPORT = 0.5
# Adagrad and Adam bound their steps, so they diverge without ever reaching infinity. Guessing costs
# ln(items), 16 for ten million, and sound weights stay near 1.
WORST_LOSS, LARGEST_WEIGHT = 30, 1000


class NeuralRecommender:
    """A night's weights follow from the seed, that night's log and the weights of the night before."""

    def __init__(self, settings: Settings, notify: Notify) -> None:
        self._settings, self._notify = settings, notify
        self.network: Network[NeuralSettings] = build(settings.algorithm)
        self.device = choose_device(self.network.settings)
        self.machine = describe(self.device)
        # CUDA adds up a repeated item's gradients in no fixed order.
        self.deterministic = self.device.type == "cpu"
        self._weights: Weights | None = None
        self._scorer: Scorer | None = None

    def fit(self, log: TrainingLog) -> None:
        self._weights = None
        self._train(log, self.network.settings.epochs)

    def update(self, log: TrainingLog) -> None:
        retraining = self._settings.retraining
        if retraining.mode == "restart":
            self._weights = None
        if retraining.mode != "never":
            self._train(log, retraining.epochs)

    def recommend(self, queries: Queries, length: int) -> Ranking:
        with computing():
            self._scorer = self._scorer or Scorer(self._trained.items)
            vectors = encode(self.network, self._trained, queries.sessions)
            return self._scorer.best(vectors, queries.ties, length)

    def weights(self) -> Mapping[str, NDArray[Any]]:
        return self._trained.save()

    def restore(self, catalogue: Catalogue, weights: Mapping[str, NDArray[Any]]) -> None:
        self._weights = self._scorer = None
        with computing():
            restored = Weights(self.network, len(catalogue), np.random.default_rng(0), self.device)
            restored.load(weights)
        self._weights = restored

    @property
    def _trained(self) -> Weights:
        if self._weights is None:
            raise RecloopError(f"{self.network.settings.name} has not been trained")
        return self._weights

    def _train(self, log: TrainingLog, epochs: int) -> None:
        random = np.random.default_rng(int(stream(self._settings.seed, Purpose.TRAINING, log.night)))
        try:
            with computing():
                self._weights = self._weights or Weights(
                    self.network, len(log.catalogue), random, self.device
                )
                self._follow(
                    Trainer(self.network, self._weights, log.sessions, random, released=log.released),
                    epochs,
                    log.night,
                )
        except BaseException:
            self._weights = None  # Half-trained weights must answer nothing.
            raise
        finally:
            self._scorer = None

    def _follow(self, trainer: Trainer, epochs: int, night: int) -> None:
        """Run the trainer, reporting how it goes and stopping it if it diverges."""
        started = reported = time.monotonic()
        for epoch, done, loss in trainer.run(epochs):
            self._scorer = None
            ended = done == trainer.targets
            if not ended and time.monotonic() < reported + SECONDS_PER_REPORT:
                continue
            share = done / trainer.targets
            sound = (
                loss < WORST_LOSS and self._trained.largest() < LARGEST_WEIGHT
                if ended
                else not math.isnan(loss)
            )
            if not sound:
                settings = self.network.settings
                rates = (
                    f"algorithm.{name} below {value:g}" for name, value in settings if name.endswith("_rate")
                )
                raise RecloopError(
                    f"{settings.name} diverged in epoch {epoch + 1} of night {night}: "
                    f"run again with {' or '.join(rates)}"
                )
            left = (time.monotonic() - started) * (epochs / (epoch + share) - 1)
            self._notify(
                f"epoch {epoch + 1}/{epochs}, {int(100 * share)}%, loss {loss:.3f}, {spoken(left)} left"
            )
            reported = time.monotonic()
