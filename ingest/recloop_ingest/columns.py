"""Which column plays which role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from recloop_ingest.layouts import ITEM_TABLE_NAMES, NOT_USERS, USUAL_NAMES, Layout, key, layout_of
from recloop_ingest.table import NotALogError, Table
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

ITEM_ROLES: Final = ("item", "artist", "artist_name", "title")
ROLES: Final = ("session", "user", "time", *ITEM_ROLES)
NONE: Final = "none"


@dataclass(frozen=True)
class Columns:
    layout: Layout
    numbers: dict[str, int]  # by role
    names: dict[str, str]


def given(settings: DataSettings) -> dict[str, str]:
    """The columns that the user has named, by role."""
    return {role: name for role in ROLES if (name := getattr(settings, f"{role}_column")) is not None}


def flag(role: str) -> str:
    return f"--{role.replace('_', '-')}-column"


def log_columns(table: Table, settings: DataSettings) -> Columns:
    """Raises unless they say what was played, when, and in whose session."""
    layout, named = table.layout or layout_of(table.header), given(settings)
    numbers = _choose(table, {**USUAL_NAMES, **layout.names}, named)

    def missing(what: str, remedy: str) -> InputError:
        is_log = numbers.keys() & {"item", "title"} and numbers.keys() & {"session", "user", "time"}
        message = f"{table.name} has no {what} among {_listing(table.header)}; {remedy}"
        return InputError(message) if is_log else NotALogError(message)

    for role, name in named.items():
        # What describes an item may be in the item table instead.
        if role not in numbers and name != NONE and role not in ITEM_ROLES[1:]:
            raise missing(f"column {name!r}", f"check {flag(role)}")
    if not numbers.keys() & {"item", "title"}:
        raise missing("item column (such as ItemId or title)", "name it, or number it, with --item-column")
    if "time" not in numbers and "time" not in named and not settings.fixed_length:
        raise missing(
            "time column (such as Time)", "name it with --time-column, or say 'none' if the rows are in order"
        )
    alone = layout.personal or "user" in named or _only_names(table.header, numbers)
    if not numbers.keys() & {"session", "user"} and not alone and not settings.fixed_length:
        raise missing(
            "session or user column (such as SessionId)",
            "name one with --session-column or --user-column, or say '--user-column none' for one person",
        )
    if "time" in numbers and key(table.header[numbers["time"]]) == "time":  # perhaps only the time of day
        numbers |= _choose(table, {"date": "date"}, {})
    return _columns(table, layout, numbers)


def item_table_columns(table: Table, settings: DataSettings) -> Columns:
    named = {role: name for role, name in given(settings).items() if role in ITEM_ROLES}
    present = {role: name for role, name in named.items() if _find(table, name) is not None}
    numbers = _choose(table, ITEM_TABLE_NAMES, present)
    if not numbers.keys() & {"item", "title"}:
        raise InputError(f"{table.name} has no item column (such as ItemId) among {_listing(table.header)}")
    return _columns(table, table.layout or layout_of(table.header), numbers)


def _columns(table: Table, layout: Layout, numbers: dict[str, int]) -> Columns:
    return Columns(layout, numbers, {role: table.header[number] for role, number in numbers.items()})


def _choose(table: Table, usual: Mapping[str, str], named: Mapping[str, str]) -> dict[str, int]:
    numbers = {}
    for role, name in named.items():
        number = None if name == NONE else _find(table, name)
        if number is None and name.isdecimal() and 0 < int(name[:9]) <= len(table.header):
            number = int(name) - 1
        if number is not None:
            numbers[role] = number
    taken = {None, *numbers.values()}
    for role in (role for role in usual if role not in named):
        found = (number for name in usual[role].split() if (number := _find(table, name)) not in taken)
        if (number := next(found, None)) is not None:
            numbers[role] = number
    return {role: numbers[role] for role in usual if role in numbers}


def _find(table: Table, name: str) -> int | None:
    found = [number for number, own in enumerate(table.header) if own == name or key(own) == key(name) != ""]
    if len(found) > 1:
        numbers = " and ".join(str(number + 1) for number in found[:2])
        raise InputError(
            f"{table.name}: columns {numbers} are both called {table.header[found[0]]!r}; "
            "rename one, or choose one by its number, as in --item-column 2"
        )
    return found[0] if found else None


def _only_names(header: Sequence[str], numbers: Mapping[str, int]) -> bool:
    """Whether the table names artists and titles, and has no column that could be a user."""
    harmless = {"", *map(key, f"{NOT_USERS} {USUAL_NAMES['time']}".split())}
    others = {key(name) for number, name in enumerate(header) if number not in numbers.values()}
    return numbers.keys() >= {"artist_name", "title"} and others <= harmless


def _listing(header: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in header[:12]) + ", ..." * (len(header) > 12)
