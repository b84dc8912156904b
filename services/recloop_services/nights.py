"""Keeps the recommender's pipeline in step with the log, night by night."""

import numpy as np

from recloop_recommenders.draws import training_seed
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.protocol import Checkpointed, TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_services.simulated_plays import OwnedSessions
from recloop_services.state import RunState
from recloop_streams.checkpoints import Checkpoints


def training_log(state: RunState, night: int) -> TrainingLog:
    """What there is to learn from on a night: the real sessions, then the simulated ones."""
    retraining, people, known = state.settings.retraining, state.real.people.of_listeners, state.real.known
    until = night * retraining.every
    after = max(0, until - (retraining.window or until))
    growing = state.settings.listening.sessions == "growing"
    parts = state.simulated.sessions(after, until, growing=growing) if night else []
    unchanged = 0
    if not growing and after == 0 and (retraining.real or night > 1):
        unchanged = sum(len(part.plays) for part in parts[: until - retraining.every])
    if retraining.real or not night:
        listeners = np.flatnonzero(known.lengths).astype(np.int32)
        real = Ragged(known.offsets[np.append(listeners, len(known))], known.values)
        parts, unchanged = [OwnedSessions(listeners, real), *parts], unchanged + len(real) * bool(night)
    return TrainingLog(
        state.dataset.catalogue,
        [part.plays for part in parts],
        night,
        unchanged,
        [people[part.listeners] for part in parts],
        training_seed(state.settings.seed, night),
        len(people),
        until,
    )


class Nights:
    """All that learns goes through every night in turn, unless a checkpoint lets the model skip ahead."""

    def __init__(self, pipeline: Pipeline, state: RunState, checkpoints: Checkpoints | None = None) -> None:
        self._pipeline, self._state = pipeline, state
        self._checkpoints = checkpoints if isinstance(pipeline.model, Checkpointed) else None
        self.night = -1

    def reach(self, night: int) -> None:
        if night <= self.night:
            return
        pipeline, checkpoints, restored = self._pipeline, self._checkpoints, self.night
        if checkpoints and (kept := checkpoints.latest(night)) and kept[0] > self.night:
            pipeline.restore(self._state.dataset.catalogue, kept[1])
            restored = kept[0]
        for tonight in range(self.night + 1, night + 1):
            trains = tonight > restored
            if trains or pipeline.helpers:
                pipeline.learn(training_log(self._state, tonight), model=trains)
            self.night = tonight
            if trains and checkpoints and isinstance(pipeline.model, Checkpointed):
                checkpoints.save(tonight, pipeline.model.weights())
