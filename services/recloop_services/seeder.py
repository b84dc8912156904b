"""The seeder decides who takes part in a step, and what each of them asks for."""

from functools import cached_property

import numpy as np

from recloop_listeners.seed_rules import draw_seeds
from recloop_recommenders.context import Context
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_recommenders.evaluation import prefixes
from recloop_schemas.data.arrays import EMPTY, Flags, Int32s, Ragged
from recloop_schemas.data.dataset import RealSessions
from recloop_schemas.events.blocks import Topic
from recloop_schemas.events.schedule import Step
from recloop_schemas.events.types import Opened, Questions, Seeds
from recloop_schemas.settings.run import AccuracySettings
from recloop_services.state import RunState


def questions(test: RealSessions, accuracy: AccuracySettings) -> tuple[Int32s, Int32s]:
    """The queries of the accuracy test, as (held-out session, prefix length)."""
    sessions = test.plays.span(0, accuracy.sessions or len(test))
    if accuracy.queries == "prefixes":
        return prefixes(sessions)
    return np.arange(len(sessions), dtype=np.int32), np.ones(len(sessions), np.int32)


class Seeder:
    def __init__(self, state: RunState) -> None:
        self._state, self._settings = state, state.settings
        carries = "last-played" in (self._settings.seeds.later, self._settings.probe.seeds)
        self._remembers = carries or (self._settings.seeds.first == "taste" and self._settings.taste_follows)
        self.follows: tuple[Topic, ...] = ("control", "history", *(("listens",) if self._remembers else ()))
        self._taking_part: tuple[int, Flags] | None = None

    def is_ready(self, request: Opened) -> bool:
        return self._state.is_ready(Step.of(request), listens=self._remembers)

    def handle(self, request: Opened) -> Seeds | Questions:
        header = request.header() | {"night": self._state.schedule.night(Step.of(request))}
        size = self._state.schedule.block_rows
        rows = slice(request.block * size, (request.block + 1) * size)
        if request.kind == "accuracy":
            session, prefix_length = self._questions
            return Questions(**header, session=session[rows], prefix_length=prefix_length[rows])
        listeners = np.arange(*rows.indices(len(self._state.dataset.train)), dtype=np.int32)
        if request.kind == "round":
            listeners = listeners[self._takes_part(request.number)[rows]]
            carries = self._settings.seeds.later == "last-played"
        else:
            carries = self._settings.probe.seeds == "last-played"
        # A listener with no plays to carry over starts from the seed of round 1.
        number = request.number if request.kind == "round" and not carries else 1
        seeds, carried = self._draw(number, listeners), np.zeros(len(listeners), np.bool_)
        if carries:
            last = self._state.simulated.by_listener.last(listeners, self._settings.seeds.length)
            carried = last[:, -1] != EMPTY
            seeds[carried] = last[carried]
        return Seeds(**header, listener=listeners, seed=Ragged.from_padded(seeds), carried=carried)

    def _draw(self, number: int, listeners: Int32s) -> Int32s:
        """The seeds of this round."""
        state, settings = self._state, self._settings.seeds
        keys = listener_keys(self._settings.seed, Purpose.SEED, number, listeners)
        past = state.taste_past(number)
        if settings.first != "taste":
            return draw_seeds(settings, state.real.findable(past.released), past.released, listeners, keys)
        assert state.taste
        context = Context(past, Ragged.empty(len(listeners)), keys, state.real.people.of_listeners[listeners])
        plays = state.taste.draw(np.full(len(listeners), settings.length, np.int32), context)
        return plays.values.reshape(-1, settings.length)

    def _takes_part(self, number: int) -> Flags:
        """The share of the listeners, rounded and at least one, whose keys are lowest in this round."""
        if self._taking_part is None or self._taking_part[0] != number:
            everyone = np.arange(len(self._state.dataset.train), dtype=np.int32)
            count = max(1, round(self._settings.listening.share * len(everyone)))
            keys = listener_keys(self._settings.seed, Purpose.SHARE, number, everyone)
            self._taking_part = number, keys <= np.partition(keys, count - 1)[count - 1]
        return self._taking_part[1]

    @cached_property
    def _questions(self) -> tuple[Int32s, Int32s]:
        return questions(self._state.dataset.test, self._settings.accuracy)
