"""The real log as each side of the loop may see it."""

from functools import cached_property

import numpy as np

from recloop_listeners.taste.protocol import TasteLog
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_schemas.data.arrays import Flags, Floats, Ragged, offsets_of
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.data.people import People
from recloop_schemas.settings.run import Settings


class RealLog:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self._catalogue, self._sessions, self._seed = dataset.catalogue, dataset.train.plays, settings.seed
        self.people = People.of(dataset, by_user=settings.listening.history == "user")
        self._times = dataset.train.times
        self._is_known = self._catalogue.released(0)[self._sessions.values]
        """For each real play, whether models may know of it: those of held-back items they never do."""
        self.known = self._sessions.keeping(self._is_known)
        self._findable: tuple[Flags, Ragged] | None = None

    @cached_property
    def histories(self) -> Ragged:
        return self.people.histories(self.known)

    @property
    def times(self) -> Floats | None:
        return self.people.times(self.known, self._times[self._is_known])

    def for_taste(self, *, dated: bool) -> TasteLog:
        return TasteLog(
            self._catalogue,
            self.histories,
            np.bincount(self._sessions.values, minlength=len(self._catalogue)),
            self.times if dated else None,
        )

    def findable(self, released: Flags) -> Ragged:
        """The sessions that seeds and organic plays are drawn from, less the items that are not released.

        A session that this leaves empty gets one play, drawn from all the others.
        """
        if self._findable is None or self._findable[0] is not released:
            sessions = self._sessions.keeping(released[self._sessions.values])
            if len(empty := np.flatnonzero(sessions.lengths == 0).astype(np.int32)):
                lots = listener_keys(self._seed, Purpose.STAND_IN, 0, empty) % np.uint64(
                    len(self.known.values)
                )
                values = np.insert(sessions.values, sessions.offsets[empty], self.known.values[lots])
                sessions = Ragged(offsets_of(np.maximum(1, sessions.lengths)), values)
            self._findable = released, sessions
        return self._findable[1]
