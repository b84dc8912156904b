"""A log's times as Unix seconds. What one cell leaves open, such as which number is the day, all settle."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.dates import DAY, ORDERS, iso_times, matches, numbers, written_times
from recloop_schemas.data.arrays import Flags, Floats
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

# A number is a date if some unit puts it between 1973 and 2200. No two units can.
EARLIEST: Final = 1e8
LATEST: Final = 7.26e9
_PER_SECOND: Final = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SPREADSHEET_1970: Final = 25_569
_YEAR_1900: Final = -2_208_988_800


@dataclass(frozen=True)
class Times:
    seconds: Floats  # NaN where there is no time
    dated: bool  # False where the numbers give only an order
    misfits: Flags  # times that could be read, but not in the way of the others
    why: str
    offsets: Floats | None  # from the start of the session, in layouts that have them


class Clock:
    """Takes a log's times batch by batch."""

    def __init__(self, settings: DataSettings) -> None:
        self._settings = settings
        self._seconds: list[Floats] = []  # (1 or ORDERS, rows)
        self._small: list[Flags] = []  # numbers too small to be dates
        self._offsets: list[Floats] = []
        self._doubt = ""

    def add(self, cells: Mapping[str, pa.Array], place: Callable[[int], str]) -> dict[int, tuple[str, str]]:
        """The rows whose time is neither a time nor blank: the role at fault, and its cell.

        `cells` are by role. `place` names the place of a row, for `finish` to ask about.
        """
        faults: dict[int, tuple[str, str]] = {}
        if "offset" in cells:
            offsets = numbers(cells["offset"])
            sound = (offsets % 1 == 0) & (np.abs(offsets) < LATEST)  # 1.234 may mean 1,234
            faults |= _faults("offset", cells["offset"], ~sound)
            self._offsets.append(offsets)
        if "time" in cells:
            text = _with_date(cells)
            faults |= _faults("time", text, self._add_times(text, place))
        return faults

    def finish(self, rows: int) -> Times:
        """Where no times were added, the rows' numbers stand in."""
        if not self._seconds:
            return Times(np.arange(1.0, rows + 1), False, np.zeros(rows, bool), "", None)
        order = self._date_order()
        seconds = np.concatenate([part[order % len(part)] for part in self._seconds])
        readable = np.concatenate([~np.isnan(part).all(axis=0) for part in self._seconds])
        small = np.concatenate(self._small)
        dated = bool(2 * np.count_nonzero(small) <= np.count_nonzero(readable))
        if (misfits := readable & np.isnan(seconds)).any():
            why = f"its date is not in the order {ORDERS[order]}, which --date-order sets"
        else:
            why = "its time is not of the size of the others (if all are in one unit, give --time-unit)"
        offsets = np.concatenate(self._offsets) if self._offsets else None
        return Times(seconds, dated, misfits | (readable & (small == dated)), why, offsets)

    def _add_times(self, cells: pa.Array, place: Callable[[int], str]) -> Flags:
        """Returns which cells hold no time."""
        small = np.zeros(len(cells), bool)
        if (iso := iso_times(cells)) is not None:
            seconds = iso[None]
        else:
            plain = numbers(cells)
            seconds = self._scaled(plain)[None]
            small = (np.abs(plain) < EARLIEST) & (self._settings.time_unit is None)
            if (others := np.isnan(seconds[0])).any():
                seconds = seconds.repeat(len(ORDERS), axis=0)
                seconds[:, others] = written_times(cells.filter(others))
        seconds = np.where((seconds >= _YEAR_1900) & (seconds < LATEST), seconds, np.nan)
        doubtful = np.fmin.reduce(seconds) < np.fmax.reduce(seconds)
        if doubtful.any() and not self._doubt:
            self._doubt = f"{place(int(doubtful.argmax()))}: {cells[doubtful.argmax()].as_py()!r}"
        self._seconds.append(seconds)
        self._small.append(small)
        return np.asarray(np.isnan(seconds).all(axis=0))

    def _scaled(self, plain: Floats) -> Floats:
        unit = self._settings.time_unit
        if unit == "days":
            return np.round((plain - _SPREADSHEET_1970) * DAY, 3)
        if unit:
            return plain / _PER_SECOND[unit]
        if not (np.abs(plain) >= LATEST).any():
            return plain
        units = np.array(list(_PER_SECOND.values()))
        seconds = plain / units[np.searchsorted(units[1:] * EARLIEST, plain, "right")]
        # 202401312213 is a date in digits, not milliseconds in 1976.
        digits = (plain >= 1.97e11) & (plain < 2.1e11)
        return np.where(digits | (seconds >= LATEST), np.nan, seconds)

    def _date_order(self) -> int:
        """The one that reads the most dates, unless another reads as many differently."""
        if self._settings.date_order:
            return ORDERS.index(self._settings.date_order)
        written = np.hstack([np.empty((len(ORDERS), 0)), *(part for part in self._seconds if len(part) > 1)])
        read = np.count_nonzero(~np.isnan(written), axis=1)
        best = np.flatnonzero(read == read.max())
        if not all(np.array_equal(written[best[0]], written[other], equal_nan=True) for other in best[1:]):
            choices = " or ".join(f"--date-order {ORDERS[order]}" for order in best)
            doubt = f"{self._doubt} could be more than one date" if self._doubt else "the dates disagree"
            raise InputError(f"{doubt}; say which comes first, day or month, with {choices}")
        return int(best[0])


def _with_date(cells: Mapping[str, pa.Array]) -> pa.Array:
    """The times, with the date before those that are only a time of day."""
    if "date" not in cells:
        return cells["time"]
    both = pc.binary_join_element_wise(pc.utf8_trim_whitespace(cells["date"]), cells["time"], " ")
    return pc.if_else(matches(cells["time"], r"^\s*\d\d?:"), both, cells["time"])


def _faults(role: str, cells: pa.Array, unread: Flags) -> dict[int, tuple[str, str]]:
    texts = zip(np.flatnonzero(unread).tolist(), cells.filter(unread).to_pylist(), strict=True)
    return {row: (role, text) for row, text in texts if text.strip()}
