"""Numbers and dates in the usual written forms. A cell that is neither gives NaN."""

from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_schemas.data.arrays import Flags, Floats

ORDERS: Final = ("dmy", "mdy", "ymd")
DAY: Final = 86_400

_MONTHS: Final = "january february march april may june july august september october november december"
_MONTH_NUMBERS: Final = {
    name[:letters]: number for number, name in enumerate(_MONTHS.split(), 1) for letters in (3, 4, 9)
}
_ZONE: Final = r"(?:z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?(?: utc)?"
_WRITTEN: Final = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<a>\d{1,4}|[a-z]+)(?:st|nd|rd|th)?[ ./-]+(?P<b>\d\d?|[a-z]+)(?:st|nd|rd|th)?[ ,./-]+(?P<c>\d{1,4})"
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf"[ \x{{202f}}]?(?P<half>[ap]m)? ?{_ZONE})?$"
)
_RESPELLINGS: Final = {
    r"^([a-z]+ [a-z]+ +\d+) (.+:.+) (\d{4})$": r"\1 \3 \2",  # Tue Nov 14 22:13:20 +0000 2023
    r"^(\d{4})(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d)": r"\1-\2-\3 \4:\5:\6",
    r"^(\d{4})(\d\d)(\d\d)t?(\d\d)(\d\d)$": r"\1-\2-\3 \4:\5",
}


def numbers(cells: pa.Array) -> Floats:
    """With a decimal point or comma, or with separators of thousands where they cannot be decimal commas."""
    # A spreadsheet's 1.7E+09 has lost the digits that order a session.
    if not matches(cells, "E+", regex=False).any() and (plain := _cast(cells, pa.float64())) is not None:
        return np.where(np.isfinite(plain), plain, np.nan)
    cells = pc.utf8_trim_whitespace(cells)
    grouped = matches(cells, r"^\d{1,3}(?:(?:[,. '\x{a0}\x{202f}]\d{3}){2,}|[ '\x{a0}\x{202f}]\d{3})$")
    marks = ",." if grouped.any() else ","
    doubtful = matches(cells, rf"^[1-9]\d{{0,2}}[{marks}]\d{{3}}$|^\d(?:[.,]\d{{0,5}})?E\+(?:09|1\d)$")
    cells = pc.if_else(
        grouped, pc.replace_substring_regex(cells, r"\D", ""), pc.replace_substring(cells, ",", ".")
    )
    sound = matches(cells, r"^[+-]?\d{1,30}(?:\.\d*)?(?:[eE][+-]?\d\d?)?$") & ~doubtful
    return _floats(pc.if_else(sound, cells, None))


def iso_times(cells: pa.Array) -> Floats | None:
    """The quick way, if every cell is ISO 8601 and all or none have a zone."""
    for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us")):
        if (times := _cast(cells, kind)) is not None:
            return times.view(np.int64) / 1e6
    return None


def written_times(cells: pa.Array) -> Floats:
    """(ORDERS, cells): each cell's time if its date is read in that order. With no zone, UTC."""
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    for pattern, replacement in _RESPELLINGS.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    found = pc.extract_regex(cells, _WRITTEN)
    parts = {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}
    microseconds = _dates(parts["a"], parts["b"], parts["c"]) * DAY * 1e6 + _clock(parts)
    return microseconds / 1e6


def matches(cells: pa.Array, pattern: str, regex: bool = True) -> Flags:
    found = (pc.match_substring_regex if regex else pc.match_substring)(cells, pattern)
    return np.asarray(found.to_numpy(zero_copy_only=False), bool)


def _dates(*parts: pa.Array) -> Floats:
    """(ORDERS, cells): days since 1970. A month's name or a long year allows one order, whatever is asked."""
    names = pa.array(list(_MONTH_NUMBERS))
    months = [
        _floats(pa.array(list(_MONTH_NUMBERS.values())).take(pc.index_in(part, names))) for part in parts
    ]
    digits = [_floats(pc.if_else(pc.ascii_is_decimal(part), part, None)) for part in parts]
    sizes = [pc.binary_length(part).to_numpy() for part in parts]

    def read(order: str) -> Floats:
        y, m, d = map(order.index, "ymd")
        short = digits[y] + np.where(digits[y] < 69, 2000, 1900)
        year = np.select([sizes[y] == 4, sizes[y] == 2], [digits[y], short], np.nan)
        return _days(year, np.fmax(months[m], digits[m]), np.where(sizes[d] <= 2, digits[d], np.nan))

    dmy, mdy, ymd = map(read, ORDERS)
    long_year_first = (sizes[0] == 4) & np.isnan(months[0])
    settled = [long_year_first, ~np.isnan(months[0]), ~np.isnan(months[1])]
    return np.stack([np.select(settled, [ymd, mdy, dmy], days) for days in (dmy, mdy, ymd)])


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    sound = (year >= 1900) & (month >= 1) & (month <= 12) & (day >= 1)
    since_1970 = np.where(sound, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    first, following = ((since_1970 + n).view("M8[M]").astype("M8[D]").view(np.int64) for n in (0, 1))
    return np.where(sound & (day <= following - first), first + day - 1, np.nan)


def _clock(parts: dict[str, pa.Array]) -> Floats:
    """Microseconds since midnight in UTC."""
    hour, minute, second, zone_hour, zone_minute = (
        _floats(pc.ascii_lpad(parts[name], 1, "0"))
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    fraction = _floats(pc.utf8_slice_codeunits(pc.ascii_rpad(parts["fraction"], 6, "0"), 0, 6))
    halved, late = matches(parts["half"], "m", regex=False), matches(parts["half"], "p", regex=False)
    sound = (hour <= np.where(halved, 12, 23)) & (minute < 60) & (second <= 60) & (zone_hour <= 14)
    hour = np.where(halved, hour % 12 + 12 * late, hour)
    zone = np.where(matches(parts["sign"], "-", regex=False), -60, 60) * (zone_hour * 60 + zone_minute)
    return np.where(sound, (hour * 3600 + minute * 60 + second - zone) * 1e6 + fraction, np.nan)


def _floats(values: pa.Array) -> Floats:
    return np.asarray(values.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _cast(cells: pa.Array, kind: pa.DataType) -> Floats | None:
    try:
        cells[:1].cast(kind)  # a cast goes on to the end after a failure, and slowly
        return np.asarray(cells.cast(kind).to_numpy())
    except pa.ArrowInvalid:
        return None
