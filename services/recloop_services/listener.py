"""The listener plays some of each playlist, and fills the organic slots from elsewhere."""

import numpy as np

from recloop_recommenders.compiled import kernel
from recloop_recommenders.draws import Purpose, below, listener_keys, uniform
from recloop_recommenders.registry import build_choice
from recloop_schemas.arrays import EMPTY, Flags, Int32s, Int64s, Ragged, UInt64s
from recloop_schemas.blocks import Topic
from recloop_schemas.events import Listens, Recommendations
from recloop_schemas.schedule import Step
from recloop_services.state import RunState


class Listener:
    """Answers the playlists of rounds. Those of probes are never listened to."""

    follows: tuple[Topic, ...] = ("control", "history")

    def __init__(self, state: RunState) -> None:
        self._state, self._settings = state, state.settings
        self._choice = build_choice(state.settings.choice)

    def is_ready(self, request: Recommendations) -> bool:
        return self._state.is_ready(Step.of(request))

    def handle(self, request: Recommendations) -> Listens:
        organic = self._organic(request)
        playlists = request.playlist.padded()
        slots = np.count_nonzero(organic == EMPTY, axis=1).astype(np.int32)
        chosen = self._choice.choose(playlists, slots, self._keys(Purpose.CHOICE, request))
        listens, positions = _fill_slots(organic, playlists, chosen)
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

    def _organic(self, request: Recommendations) -> Int32s:
        """(listeners, slots): the play in each organic slot, and `EMPTY` where the playlist is to fill it."""
        listening, real = self._settings.listening, self._state.dataset.train.plays
        slots = np.full((request.rows, listening.listens), EMPTY, np.int32)
        if listening.adoption < 1:
            keys = self._keys(Purpose.ORGANIC, request)
            _draw_organic(
                slots,
                real.offsets,
                real.values,
                request.listener,
                keys,
                listening.adoption,
                listening.organic_own,
            )
        return slots

    def _keys(self, purpose: Purpose, request: Recommendations) -> UInt64s:
        return listener_keys(self._settings.seed, purpose, request.number, request.listener)


@kernel
def _draw_organic(
    slots: Int32s,
    offsets: Int64s,
    plays: Int32s,
    listeners: Int32s,
    keys: UInt64s,
    adoption: float,
    own: float,
) -> None:
    for row, listener in enumerate(listeners):
        for slot in range(slots.shape[1]):
            if uniform(keys[row], 3 * slot) >= adoption:
                # A uniform draw from all real plays is a draw by real popularity.
                start, stop = 0, len(plays)
                if uniform(keys[row], 3 * slot + 1) < own:
                    start, stop = offsets[listener], offsets[listener + 1]
                slots[row, slot] = plays[start + below(keys[row], 3 * slot + 2, stop - start)]


@kernel
def _fill_slots(
    organic: Int32s, playlists: Int32s, chosen: Flags
) -> tuple[tuple[Int64s, Int32s], tuple[Int64s, Int32s]]:
    """The listens and the positions of the organic ones, each as (offsets, values). Unfilled slots vanish."""
    rows, slots = organic.shape
    offsets, listens = np.zeros(rows + 1, np.int64), np.empty(rows * slots, np.int32)
    organic_offsets, positions = np.zeros(rows + 1, np.int64), np.empty(rows * slots, np.int32)
    picks = np.empty(playlists.shape[1] + 1, np.int32)
    heard = organics = 0
    for row in range(rows):
        picked = used = 0
        for rank in range(playlists.shape[1]):
            picks[picked] = playlists[row, rank]
            picked += chosen[row, rank]
        for slot in range(slots):
            if organic[row, slot] != EMPTY:
                listens[heard], positions[organics] = organic[row, slot], heard - offsets[row] + 1
                heard, organics = heard + 1, organics + 1
            elif used < picked:
                listens[heard] = picks[used]
                heard, used = heard + 1, used + 1
        offsets[row + 1], organic_offsets[row + 1] = heard, organics
    return (offsets, listens[:heard]), (organic_offsets, positions[:organics].copy())
