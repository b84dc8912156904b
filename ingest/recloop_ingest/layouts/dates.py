"""Numbers and dates in the usual written forms. A cell that is neither gives NaN."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.readers.table import matches
from recloop_ingest.sql import select
from recloop_schemas.data.arrays import Floats

ORDERS: Final = ("dmy", "mdy", "ymd")
DAY, YEAR_1900 = 86_400, -2_208_988_800

_IN_ORDER: Final = (["%d %m %y", "%d %m %Y"], ["%m %d %y", "%m %d %Y"], ["%y %m %d"])
_IN_ANY_ORDER: Final = ["%d %b %y", "%d %b %Y", "%b %d %y", "%b %d %Y", "%Y %m %d", "%Y %b %d"]
_SECONDS: Final = (":%S", "", ":%S.%f")
_CLOCKS: Final = [f"{clock.format(second)}%z" for clock in ("%H:%M{}", "%I:%M{}%p") for second in _SECONDS]
# Each is brought to the one spelling of those formats: the whole, then the date, then the time of day.
_WHOLE: Final = {
    r"[\x{a0}\x{202f}]": " ",
    r"^([a-z]+ [a-z]+ +\d+) (.+:.+) (\d{4})$": r"\1 \3 \2",  # Tue Nov 14 22:13:20 +0000 2023
    r"^(\d{4})(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d|$)": r"\1-\2-\3 \4:\5:\6",
}
_DATE: Final = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +": "",
    r"(\d)(st|nd|rd|th)": r"\1",
    r"([a-z]{3})[a-z]+": r"\1",
    "[ ,./-]+": " ",
}
_CLOCK: Final = {
    "z|utc|gmt| |:$": "",
    r"[.,](\d{1,6})\d*": r".\1",
    "^$": "0:00",
    r"^[^+-]*$": r"\0+00",
    r"([+-])(\d(:|$))": r"\10\2",
}


def read_numbers(cells: pa.Array) -> Floats:
    """With a decimal point or comma, or with separators of thousands where they cannot be decimal commas."""
    # A spreadsheet's 1.7E+09 has lost the digits that order a session.
    plain = _cast(cells, pa.float64())
    if plain is not None and not pc.any(pc.match_substring(cells, "E+")).as_py():
        return np.where(np.isfinite(plain), plain, np.nan)
    cells = pc.utf8_trim_whitespace(cells)
    grouped = matches(cells, r"^\d{1,3}(?:(?:[,. '\x{a0}\x{202f}]\d{3}){2,}|[ '\x{a0}\x{202f}]\d{3})$")
    marks = ",." if grouped.any() else ","
    doubtful = matches(cells, rf"^[1-9]\d{{0,2}}[{marks}]\d{{3}}$|^\d(?:[.,]\d{{0,5}})?E\+(?:09|1\d)$")
    digits, pointed = pc.replace_substring_regex(cells, r"\D", ""), pc.replace_substring(cells, ",", ".")
    cells = pc.if_else(grouped, digits, pointed)
    sound = matches(cells, r"^[+-]?\d{1,30}(?:\.\d*)?(?:[eE][+-]?\d\d?)?$") & ~doubtful
    return np.asarray(pc.if_else(sound, cells, None).cast(pa.float64()))


def iso_times(cells: pa.Array) -> Floats | None:
    """The quick way, if every cell is ISO 8601 and all or none have a zone."""
    for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us")):
        if (times := _cast(cells, kind)) is not None:
            return times.view(np.int64) / 1e6
    return None


def written_times(cells: pa.Array) -> Floats:
    """(ORDERS, cells): each cell's time if its date is read in that order. With no zone, UTC."""
    cells = _respelled(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), _WHOLE)
    parts = pc.extract_regex(cells, r"^(?P<date>.*?\d)(?:(?:t|,? +(?:at )?)(?P<clock>\d\d?:\d\d.*))?$")
    dates, clocks = (part.fill_null("").dictionary_encode() for part in parts.flatten())
    days = np.stack([_microseconds(dates, _DATE, formats + _IN_ANY_ORDER) for formats in _IN_ORDER])
    since_midnight = _microseconds(clocks, _CLOCK, _CLOCKS) - YEAR_1900 * 1e6  # A bare clock is in 1900.
    return (days + since_midnight) / 1e6


def _microseconds(cells: pa.Array, spellings: Mapping[str, str], formats: list[str]) -> Floats:
    texts = _respelled(cells.dictionary, spellings)
    distinct = select(f"epoch_us(try_strptime(text, {formats}))::double", text=texts)
    return np.asarray(distinct.take(cells.indices))


def _respelled(cells: pa.Array, spellings: Mapping[str, str]) -> pa.Array:
    for pattern, replacement in spellings.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _cast(cells: pa.Array, kind: pa.DataType) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        cells[:1].cast(kind)  # a cast goes on to the end after a failure, and slowly
        return np.asarray(cells.cast(kind))
    return None
