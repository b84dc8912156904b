"""Which column plays which role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.layouts.dates import read_numbers
from recloop_ingest.layouts.known import (
    ITEM_TABLE_NAMES,
    NOT_USERS,
    TABLE,
    USUAL_NAMES,
    Layout,
    columns_named,
    key,
    layout_of,
    untyped,
)
from recloop_ingest.layouts.labels import LISTS, holds_lists, ranked
from recloop_ingest.readers.table import NotALogError, Table, matches
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

ITEM_ROLES: Final = ("item", "artist", "artist_name", "title")
ROLES: Final = ("session", "user", "time", *ITEM_ROLES)
NONE: Final = "none"
_DATED: Final = r"\w[-/. ]\w+,?[-/. ]\d|^\d{8}"
_DATE_AND_CLOCK: Final = r"\d[-/. ,].*\d[ T,]+\d\d?:\d\d"


@dataclass(frozen=True)
class Columns:
    layout: Layout
    numbers: dict[str, int]  # by role
    names: dict[str, str]
    alone: bool = False  # the plays are known to be one person's


def given(settings: DataSettings) -> dict[str, str]:
    """The columns that the user has named, by role."""
    return {role: name for role in ROLES if (name := getattr(settings, f"{role}_column")) is not None}


def attribute_roles(settings: DataSettings) -> dict[str, str]:
    """A role for each of the log's columns that is to become an attribute, with its name."""
    return {f"attribute {name}": name for name in settings.attributes}


def flag(role: str) -> str:
    return f"--{role.replace('_', '-')}-column"


def log_columns(table: Table, settings: DataSettings) -> Columns:
    """Raises unless they say what was played, when, and in whose session."""
    layout, named, header = table.layout or layout_of(table.header), given(settings), table.header
    by_names = {"item": "", "artist": ""} if layout.personal else {}  # They give ids to only some plays.
    numbers = _choose(table, {**USUAL_NAMES, **by_names, **layout.names}, named)

    def missing(what: str, remedy: str) -> InputError:
        is_log = numbers.keys() & {"item", "title"} and numbers.keys() & {"session", "user", "time"}
        message = f"{table.name} has no {what} among {listing(header)}; {remedy}"
        return InputError(message) if is_log else NotALogError(message)

    for role, name in named.items():
        if role not in (*numbers, *ITEM_ROLES[1:]) and name != NONE:  # Those may be in the item table.
            raise missing(f"column {name!r}", f"check {flag(role)}")
    is_review = any(key(name) == "text" or key(name).startswith("review") for name in header)
    if "item" not in numbers and ("title" not in numbers or (is_review and "title" not in named)):
        whole = {n: pa.array([header[n], *cells.to_pylist()]) for n, cells in table.sample.items()}
        lists = [f"column {n + 1} {LISTS}" for n in whole if any(map(holds_lists, (whole[n], whole[n][1:])))]
        remedy = lists[0] if lists else "name it, or number it, with --item-column"
        raise missing("item column (such as ItemId or title)", remedy)
    for name in header:
        if "item" not in named and key(name) in ("itemidlist", "itemlist"):
            raise InputError(f"{table.name}: {name!r} {LISTS}")
    if "time" in numbers and key(header[numbers["time"]]) == "time":  # perhaps only the time of day
        numbers |= _choose(table, {"date": "date"}, {})
    if "time" not in named and "time" not in layout.names and not (settings.time_unit or layout.time_unit):
        numbers |= _real_time(table, numbers)
    if not numbers.keys() & {"time", "offset"} and "time" not in named and not settings.fixed_length:
        remedy = "name it with --time-column, or say 'none' if the rows are in order"
        raise missing("time column (such as Time)", remedy)
    owned = numbers.keys() & {"session", "user"}
    alone = not owned and (layout.personal or "user" in named or _only_names(table, numbers))
    if not (owned or alone or settings.fixed_length):
        remedy = "name one with --session-column or --user-column, or say '--user-column none' for one person"
        raise missing("session or user column (such as SessionId)", remedy)
    numbers = {role: n for role, n in numbers.items() if role != "order"}
    numbers |= {
        role: found[0] for role, name in attribute_roles(settings).items() if (found := _find(table, name))
    }
    return Columns(layout, numbers, {role: header[n] for role, n in numbers.items()}, alone)


def item_table_columns(table: Table, settings: DataSettings) -> Columns:
    named = {role: name for role, name in given(settings).items() if columns_named(name, table.header)}
    named = {"item": "1", "title": "2"} if table.header[0] == "column 1" else named
    numbers = _choose(table, ITEM_TABLE_NAMES, {role: named[role] for role in ITEM_ROLES if role in named})
    if not numbers.keys() & {"item", "title"}:
        raise InputError(f"{table.name} has no item column (such as ItemId) among {listing(table.header)}")
    return Columns(TABLE, numbers, {role: table.header[n] for role, n in numbers.items()})


def listing(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:12]) + ", ..." * (len(names) > 12)


def _choose(table: Table, usual: Mapping[str, str], named: Mapping[str, str]) -> dict[str, int]:
    numbers = {}
    for role, name in named.items():
        if name != NONE and (found := _find(table, name)):
            numbers[role] = found[0]
        elif name.isdecimal() and 0 < int(name[:9]) <= len(table.header):
            numbers[role] = int(name) - 1
    for role in (role for role in usual if role not in named):
        free = (n for name in usual[role].split() for n in _find(table, name) if n not in numbers.values())
        if (number := next(free, None)) is not None:
            numbers[role] = number
    return {role: numbers[role] for role in usual if role in numbers}


def _find(table: Table, name: str) -> list[int]:
    found = columns_named(untyped(name), table.header)
    if len(found) > 1 and name[0] != "*":
        raise InputError(
            f"{table.name}: columns {found[0] + 1} and {found[1] + 1} are both called "
            f"{table.header[found[0]]!r}; rename one, or choose one by its number, as in --item-column 2"
        )
    return found


def _real_time(table: Table, numbers: dict[str, int]) -> dict[str, int]:
    """`time` and `seconds` can be a track's length, so a column's values must agree with its name."""
    sample, time = table.sample, numbers.get("time", numbers.get("order"))
    if time not in sample or matches(sample[time], _DATED).any() or not len(sample[time]):
        return {} if time is None else {"time": time}
    if "date" in numbers and matches(sample[time], ":").any() > matches(sample[numbers["date"]], ":").any():
        return {}
    varying = {n: cells for n, cells in sample.items() if len(cells.unique()) > (len(cells) > 1)}
    for n in (n for name in USUAL_NAMES["time"].split() for n in columns_named(name, table.header)):
        if n in varying and matches(varying[n], rf"{_DATE_AND_CLOCK}|^1\d{{9}}").any():
            return {"time": n}
    for n in (n for n, cells in varying.items() if matches(cells, _DATE_AND_CLOCK).mean() > 0.5):
        raise InputError(
            f"{table.name}: {table.header[time]!r} holds no dates ({listing(sample[time][:3].to_pylist())}), "
            f"and {table.header[n]!r} does; say which gives the order of the plays with --time-column"
        )
    if key(table.header[time]) == "seconds":
        owners = sample.get(numbers.get("session", numbers.get("user", -1)), pa.repeat("", len(sample[time])))
        order = pc.sort_indices(owners)
        steps = np.diff(read_numbers(sample[time].take(order)))[np.diff(ranked(owners.take(order))[0]) == 0]
        return {} if (steps < 0).any() else {"time": time}
    return {"time": time}


def _only_names(table: Table, numbers: Mapping[str, int]) -> bool:
    """Whether the table names artists and titles, and has no column that could be a user."""
    harmless = {"", *map(key, f"{NOT_USERS} {USUAL_NAMES['time']}".split())}
    own = enumerate(table.header[: len(table.header) - table.partitions])
    others = {key(name) for n, name in own if n not in numbers.values() or n == numbers.get("visitor")}
    return numbers.keys() >= {"artist_name", "title"} and others <= harmless
