"""What a taste model is given and must do. The built-in one and users' own share it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from recloop_recommenders.context import Context
from recloop_schemas.data.arrays import Flags, Floats, Int32s, Int64s, Ragged
from recloop_schemas.data.dataset import Catalogue


@dataclass(frozen=True, eq=False)
class TasteLog:
    """The real plays that a taste model is fitted on."""

    catalogue: Catalogue
    histories: Ragged
    """Each listener's plays, oldest first.

    Of a user's listeners, one has all the plays and the others none.
    """
    plays: Int64s
    """Each item's real plays. They include those of items that are held back, which `histories` lack."""
    times: Floats | None = None
    """One for each play of `histories`, if the log has dates and people who return."""

    @classmethod
    def of(cls, catalogue: Catalogue, histories: Ragged, times: Floats | None = None) -> "TasteLog":
        return cls(catalogue, histories, np.bincount(histories.values, minlength=len(catalogue)), times)

    def is_later(self, earlier: float) -> Flags:
        """Which plays come after the share `earlier` of them.

        The cut is at one moment if there are times, and otherwise within each history.
        """
        if self.times is not None and len(self.times):
            return self.times > np.quantile(self.times, earlier)
        lengths = self.histories.lengths
        return self.histories.positions() >= np.repeat(np.ceil(earlier * lengths), lengths)

    def keeping(self, wanted: Flags) -> "TasteLog":
        return self.of(
            self.catalogue, self.histories.keeping(wanted), None if self.times is None else self.times[wanted]
        )


class Taste(Protocol):
    """It goes by the `context`: `history()`, then `played()`, then `seeds`, any of which may be empty."""

    def fit(self, log: TasteLog) -> None:
        """Called once. Simulated plays never change what was fitted."""

    def draw(self, counts: Int32s, context: Context) -> Ragged:
        """For each row, the next `counts[row]` plays of that listener's own choosing, of released items."""

    def appeal(self, playlists: Int32s, context: Context) -> Floats:
        """How much the listener likes each item, from 0 up. A typical play of their own has 1."""
