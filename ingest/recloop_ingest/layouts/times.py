"""A log's times as Unix seconds. What one cell leaves open, such as which is the day, all settle."""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np
import pyarrow as pa

from recloop_ingest.layouts.dates import DAY, ORDERS, YEAR_1900, iso_times, read_numbers, written_times
from recloop_ingest.layouts.known import unquoted
from recloop_ingest.readers.table import matches
from recloop_schemas.data.arrays import Flags, Floats
from recloop_schemas.errors import InputError

# A number is a date if some unit puts it between 1973 and 2200. No two units can.
EARLIEST, LATEST = 1e8, 7.26e9
_PER_SECOND: Final = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SPREADSHEET_1970: Final = 25_569
_BLANK: Final = r"^\s*(NA|N/A|NULL|null|None|NaT|\\N)?\s*$"


class Times(NamedTuple):
    seconds: Floats  # NaN where there is no time
    dated: bool  # False where the numbers give only an order
    misfits: Flags  # times that could be read, but not in the way of the others
    why: str


class Clock:
    """Takes a log's times batch by batch. `unit` is that of plain numbers, if it is known."""

    def __init__(self, unit: str | None, date_order: str | None) -> None:
        self._unit, self._order, self._doubt = unit, date_order, ""
        self._seconds: list[Floats] = []  # (1 or ORDERS, rows)
        self._small: list[Flags] = []  # numbers too small to be dates

    def add(self, cells: pa.Array, place: Callable[[int], str]) -> Flags:
        """Returns which cells are neither a time nor blank. `place` names a row."""
        small = np.zeros(len(cells), bool)
        if (iso := iso_times(cells)) is not None:
            seconds = iso[None]
        else:
            plain = read_numbers(cells)
            seconds, small = self._scaled(plain)[None], (np.abs(plain) < EARLIEST) & (self._unit is None)
            if (others := np.isnan(seconds[0])).any():
                seconds = seconds.repeat(len(ORDERS), axis=0)
                seconds[:, others] = written_times(cells.filter(others))
        seconds = np.where((seconds >= YEAR_1900) & (seconds < LATEST), seconds, np.nan)
        if (doubtful := np.fmin.reduce(seconds) < np.fmax.reduce(seconds)).any() and not self._doubt:
            self._doubt = f"{place(int(doubtful.argmax()))}: {cells[doubtful.argmax()].as_py()!r}"
        self._seconds.append(seconds)
        self._small.append(small)
        unread = np.asarray(np.isnan(seconds).all(axis=0))
        return unread & ~matches(cells, _BLANK) if unread.any() else unread

    def finish(self, column: str, *, counts_up: bool = False) -> Times:
        """Among dates, 1970 and 0 stand for no time. With `counts_up` so do 1, 2, 3, as at Last.fm."""
        order = self._date_order()
        seconds = np.concatenate([part[order % len(part)] for part in self._seconds])
        readable = np.concatenate([~np.isnan(part).all(axis=0) for part in self._seconds])
        small = np.concatenate(self._small)
        self._seconds.clear()
        if not self._unit and (seconds >= EARLIEST).any():
            counts_up |= seconds[small].min(initial=2) <= 1 and 2 * small.sum() <= readable.sum()
            blank = np.where(small, counts_up | (seconds <= 0), np.abs(seconds) <= DAY)
            seconds[blank], readable, small = np.nan, readable & ~blank, small & ~blank
        if (misfits := readable & np.isnan(seconds)).any():
            why = f"its date is not in the order {ORDERS[order]}, which --date-order sets"
            return Times(seconds, True, misfits, why)
        if 2 * small.sum() > readable.sum() > small.sum():
            raise InputError(
                f"{column!r} holds dates, and mostly numbers too small to be dates. If all have one unit, "
                f'give --time-unit; if those mean no time, --where "{unquoted(column)} >= {EARLIEST:.0f}"'
            )
        dated = bool(not small.any() or small.sum() < readable.sum())
        why = "its time is not of the size of the others (if all are in one unit, give --time-unit)"
        return Times(seconds, dated, small & dated, why)

    def _scaled(self, plain: Floats) -> Floats:
        if self._unit == "days":
            return np.round((plain - _SPREADSHEET_1970) * DAY, 3)
        if self._unit or not (np.abs(plain) >= LATEST).any():
            return plain / _PER_SECOND[self._unit or "s"]
        units = np.array(list(_PER_SECOND.values()))
        seconds = plain / units[np.searchsorted(units[1:] * EARLIEST, plain, "right")]
        digits = (plain >= 1.97e11) & (plain < 2.1e11)  # 202401312213 is a date, not milliseconds in 1976.
        return np.where(digits | (seconds >= LATEST), np.nan, seconds)

    def _date_order(self) -> int:
        """The one that reads the most dates, unless another reads as many differently."""
        if self._order:
            return ORDERS.index(self._order)
        written = np.hstack([np.empty((len(ORDERS), 0)), *(part for part in self._seconds if len(part) > 1)])
        read = np.count_nonzero(~np.isnan(written), axis=1)
        best = np.flatnonzero(read == read.max())
        if not all(np.array_equal(written[best[0]], written[other], equal_nan=True) for other in best[1:]):
            choices = " or ".join(f"--date-order {ORDERS[order]}" for order in best)
            doubt = f"{self._doubt} could be more than one date" if self._doubt else "the dates disagree"
            raise InputError(f"{doubt}; say which comes first, day or month, with {choices}")
        return int(best[0])
