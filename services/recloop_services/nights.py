"""Keeps the recommender's model in step with the log, night by night."""

import numpy as np

from recloop_recommenders.protocol import Checkpointed, Recommender, TrainingLog
from recloop_services.simulated import OwnedSessions
from recloop_services.state import RunState
from recloop_streams.checkpoints import Checkpoints


def training_log(state: RunState, night: int) -> TrainingLog:
    """What there is to learn from on a night: the real sessions, then the simulated ones."""
    retraining, real = state.settings.retraining, state.dataset.train.plays
    if night == 0:
        return TrainingLog(state.dataset.catalogue, [real])
    until = night * retraining.every
    after = max(0, until - (retraining.window or until))
    growing = state.settings.listening.sessions == "growing"
    parts = state.simulated.sessions(after, until, growing=growing)
    unchanged = 0
    if not growing and after == 0 and (retraining.real or night > 1):
        unchanged = sum(len(part.plays) for part in parts[: until - retraining.every])
    if retraining.real:
        parts, unchanged = (
            [OwnedSessions(np.arange(len(real), dtype=np.int32), real), *parts],
            unchanged + len(real),
        )
    return TrainingLog(
        state.dataset.catalogue,
        [part.plays for part in parts],
        night,
        unchanged,
        [part.listeners for part in parts],
    )


class Nights:
    """Every model goes through every night in turn, unless a checkpoint lets it skip ahead."""

    def __init__(self, model: Recommender, state: RunState, checkpoints: Checkpoints | None = None) -> None:
        self.model, self._state, self._checkpoints = model, state, checkpoints
        self.night = -1

    def reach(self, night: int) -> None:
        model, checkpoints = self.model, self._checkpoints
        if night <= self.night:
            return
        if (
            checkpoints
            and isinstance(model, Checkpointed)
            and (kept := checkpoints.latest(night))
            and kept[0] > self.night
        ):
            model.restore(self._state.dataset.catalogue, kept[1])
            self.night = kept[0]
        while self.night < night:
            log = training_log(self._state, self.night + 1)
            (model.update if log.night else model.fit)(log)
            self.night = log.night
            if checkpoints and isinstance(model, Checkpointed):
                checkpoints.save(self.night, model.weights())
