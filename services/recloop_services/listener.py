"""The listener plays some of each playlist, and fills the organic slots from elsewhere."""

import numpy as np

from recloop_listeners.organic import fill_slots, organic_plays, taste_fit, unfilled_slots
from recloop_listeners.protocol import build_choice
from recloop_recommenders.context import ChoiceContext, Context
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_schemas.data.arrays import EMPTY, Ragged, UInt64s
from recloop_schemas.events.blocks import Topic
from recloop_schemas.events.schedule import Step
from recloop_schemas.events.types import Listens, Recommendations
from recloop_services.state import RunState


class Listener:
    """Answers the playlists of rounds. Those of probes are never listened to."""

    def __init__(self, state: RunState) -> None:
        self._state, self._settings = state, state.settings
        self._choice = build_choice(state.settings.choice)
        self._remembers: bool = getattr(self._choice, "reads_context", False) or state.settings.taste_follows
        self.follows: tuple[Topic, ...] = ("control", "history", *(("listens",) if self._remembers else ()))

    def is_ready(self, request: Recommendations) -> bool:
        return self._state.is_ready(Step.of(request), listens=self._remembers)

    def handle(self, request: Recommendations) -> Listens:
        def keys(purpose: Purpose) -> UInt64s:
            return listener_keys(self._settings.seed, purpose, request.number, request.listener)

        state, listening, taste = self._state, self._settings.listening, self._state.taste
        past, playlists = state.past(request.number), request.playlist.padded()
        people, real = state.real.people.of_listeners[request.listener], state.real.findable(past.released)
        appeal = None
        if taste:
            alone = Context(state.taste_past(request.number), request.seed, keys(Purpose.TASTE), people)
            appeal = taste.appeal(playlists, alone)

        organic = organic_plays(listening, real, request.listener, lambda: keys(Purpose.ORGANIC))
        slots = np.count_nonzero(organic == EMPTY, axis=1).astype(np.int32)
        context = ChoiceContext(past, request.seed, keys(Purpose.CHOICE), people, appeal)
        chosen = self._choice.choose(playlists, slots, context.keys, context)
        if not listening.feedback:
            own_session = listening.model_copy(update={"adoption": 0.0, "organic_own": 1.0})
            own = organic_plays(own_session, real, request.listener, lambda: keys(Purpose.NO_FEEDBACK))
            organic = np.where(
                unfilled_slots(organic, chosen), organic, np.where(organic == EMPTY, own, organic)
            )
            chosen = np.zeros_like(chosen)
        if taste:
            is_own = (organic != EMPTY) | (unfilled_slots(organic, chosen) & self._settings.choice.fills)
            organic[is_own] = taste.draw(is_own.sum(axis=1, dtype=np.int32), alone).values
        listens, positions = fill_slots(organic, playlists, chosen)
        return Listens(
            number=request.number,
            block=request.block,
            blocks=request.blocks,
            listener=request.listener,
            seed=request.seed,
            carried=request.carried,
            listens=Ragged(*listens),
            organic=Ragged(*positions),
            fit=taste_fit(playlists, appeal),
        )
