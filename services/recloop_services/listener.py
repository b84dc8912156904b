"""The listener plays some of each playlist, and fills the organic slots from elsewhere."""

import numpy as np

from recloop_listeners.organic import fill_slots, organic_plays, without_feedback
from recloop_listeners.protocol import build_choice
from recloop_recommenders.context import Context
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
        self._remembers: bool = getattr(self._choice, "reads_context", False)
        self.follows: tuple[Topic, ...] = ("control", "history", *(("listens",) if self._remembers else ()))

    def is_ready(self, request: Recommendations) -> bool:
        return self._state.is_ready(Step.of(request), listens=self._remembers)

    def handle(self, request: Recommendations) -> Listens:
        def keys(purpose: Purpose) -> UInt64s:
            return listener_keys(self._settings.seed, purpose, request.number, request.listener)

        past, playlists = self._state.past, request.playlist.padded()
        organic = organic_plays(
            self._settings.listening, past.real, request.listener, lambda: keys(Purpose.ORGANIC)
        )
        slots = np.count_nonzero(organic == EMPTY, axis=1).astype(np.int32)
        context = Context(past, request.seed, keys(Purpose.CHOICE), request.listener)
        chosen = self._choice.choose(playlists, slots, context.keys, context)
        if not self._settings.listening.feedback:
            alone = self._settings.listening.model_copy(update={"adoption": 0.0, "organic_own": 1.0})
            own = organic_plays(alone, past.real, request.listener, lambda: keys(Purpose.NO_FEEDBACK))
            organic, chosen = without_feedback(organic, chosen, own), np.zeros_like(chosen)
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
        )
