"""A user's taste model behind the protocol. All that it returns is checked before it can reach the log."""

from typing import Any

import numpy as np

from recloop_listeners.taste.protocol import TasteLog
from recloop_recommenders.context import Context
from recloop_recommenders.plugins.adapters import Adapter, batches, read_only_view
from recloop_schemas.data.arrays import EMPTY, Floats, Int32s, Ragged
from recloop_schemas.errors import RecloopError


class CheckedTaste(Adapter):
    def fit(self, log: TasteLog) -> None:
        self._call("fit", TasteLog(log.catalogue, *read_only_view([log.histories, log.plays, log.times])))

    def draw(self, counts: Int32s, context: Context) -> Ragged:
        parts = [
            self._plays(self._call("draw", *read_only_view([counts[rows], part])))
            for rows, part in batches(context)
        ]
        plays, items = Ragged.concat(parts), len(context.catalogue)
        if not np.array_equal(plays.lengths, counts):
            raise RecloopError(
                f"draw() of {self._name} must return as many plays for each row as counts asks for"
            )
        if len(wrong := plays.values[(plays.values < 0) | (plays.values >= items)]):
            raise RecloopError(
                f"{self._name} drew the unknown item {wrong[0]}; items are numbered 0 to {items - 1}"
            )
        if len(wrong := plays.values[~context.released[plays.values]]):
            raise RecloopError(f"{self._name} drew item {wrong[0]} before its release; see context.released")
        return plays

    def appeal(self, playlists: Int32s, context: Context) -> Floats:
        def answer(own: Int32s, part: Context) -> Floats:
            given = np.asarray(self._call("appeal", *read_only_view([own, part])))
            if given.shape == own.shape and given.dtype.kind in "fiub":
                appeal = np.where(own == EMPTY, 0.0, given).astype(np.float64)
                if (np.isfinite(appeal) & (appeal >= 0)).all():
                    return appeal
            raise RecloopError(
                f"appeal() of {self._name} must return a finite number from 0 up for each slot"
            )

        return np.concatenate([answer(playlists[rows], part) for rows, part in batches(context)])

    def _plays(self, given: Any) -> Ragged:
        """From a matrix padded with `EMPTY`, or a list for each row."""
        try:
            if isinstance(given, np.ndarray):
                return Ragged.from_padded(given.astype(np.int32, casting="same_kind"))
            return given if isinstance(given, Ragged) else Ragged.of(given)
        except (TypeError, ValueError, OverflowError):
            raise RecloopError(
                f"draw() of {self._name} must return item numbers, as a list for each row"
            ) from None
