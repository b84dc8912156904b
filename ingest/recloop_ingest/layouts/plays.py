"""The one path from the rows of any table to plays."""

import re
import shlex
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recloop_ingest.drops import Drops
from recloop_ingest.layouts.columns import ITEM_ROLES, Columns, attribute_roles
from recloop_ingest.layouts.dates import read_numbers
from recloop_ingest.layouts.items import identify_items
from recloop_ingest.layouts.known import key
from recloop_ingest.layouts.labels import MISSING, Labels
from recloop_ingest.layouts.owners import OWNER_ROLES, Owners, identify_owners
from recloop_ingest.layouts.selection import TRUE, Selection, are
from recloop_ingest.layouts.times import LATEST, Clock, Times
from recloop_ingest.limits import MAX_ITEMS, MAX_PLAYS, MAX_SESSIONS, check_count
from recloop_ingest.readers.table import Batch, Table, matches, numbered
from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

_ROUNDED: Final = r"^\d([.,]\d{1,9})?[eE]\+(1[1-9]|[2-9]\d)$"


@dataclass(frozen=True)
class PlayTable:
    """Each array has a value for each play."""

    row: Int32s  # counted through all the files
    owner: Int32s  # a row of `Owners.ids`
    item: Int32s  # a row of the catalogue
    time: Floats
    seconds: Floats  # for which it was played; empty if no file tells

    def take(self, rows: NDArray[Any] | slice) -> "PlayTable":
        return PlayTable(*(column[rows] if len(column) else column for column in vars(self).values()))


class PlayReader:
    """Takes the tables of a log one after another. Their columns may differ in name and order."""

    def __init__(self, columns: Columns, settings: DataSettings, drops: Drops) -> None:
        self.columns = columns  # of the first table
        self.ends = [0]  # the rows read by the end of each table
        self.synthetic, self._settings, self._drops = False, settings, drops
        self._owners = Labels(OWNER_ROLES, MAX_SESSIONS, "sessions")
        self._items = Labels([*ITEM_ROLES, *attribute_roles(settings)], MAX_ITEMS, "items")
        unit = "s" if key(columns.names.get("time", "")) == "seconds" else columns.layout.time_unit
        self._clock = Clock(settings.time_unit or unit, settings.date_order)
        self._selection = Selection(settings, drops)
        self._offsets, self._seconds, self._unreadable = list[Floats](), dict[int, Floats](), list[int]()
        self._places: list[tuple[int, Callable[[int], str], Int32s]] = []  # of each batch, with its first row
        self._openings: dict[str, str] = {}

    def add(self, table: Table, columns: Columns) -> None:
        if (kind := _kind(columns)) != (first := _kind(self.columns)):
            raise InputError(f"{table.name} ({kind}) is not laid out like the files before it ({first})")
        self._drops.add("lines above the table", table.lines_above, table.name)
        self.ends.append(self.ends[-1])
        for batch, seconds in self._selection.plays(table, columns):
            if seconds is not None:
                self._seconds[self.ends[-1]] = seconds
            self._drops.bad_rows(batch.faults + self._add_batch(batch, table, columns), table.place)
        if not columns.numbers.keys() & {"time", "offset"} and self.ends[-1] > self.ends[-2]:
            # With no times, a play that stands in two files cannot be told. A copy of a whole file can.
            first_rows = [table.sample[n].to_pylist() for n in columns.numbers.values() if n in table.sample]
            if twin := self._openings.get(opening := f"{self.ends[-1] - self.ends[-2]} {first_rows}"):
                raise InputError(f"{table.name} repeats the plays of {twin}; give only one of them")
            self._openings[opening] = table.name

    def finish(self) -> tuple[PlayTable, Owners, pa.Table, bool]:
        """The usable rows in order, their owners, their items, and whether they are dated."""
        self._selection.finish()
        self._owners.flush()
        names, rows = self.columns.names, self.ends[-1]
        item, catalogue = identify_items(*self._ids(self._items), attribute_roles(self._settings))
        owner, owners = identify_owners(*self._ids(self._owners), self.columns)
        time, dated, misfits, why = (
            self._clock.finish(names["time"], counts_up="title" in names and "session" not in names)
            if "time" in names
            else Times(np.arange(1.0, rows + 1), False, np.zeros(rows, bool), "")
        )
        self._drops.bad_rows([(row, why) for row in np.flatnonzero(misfits).tolist()], self.place)
        usable = ~misfits
        usable[self._unreadable] = False
        if self._offsets:  # They count from the session's first date, since the date may change at midnight.
            starts = np.full(len(owners.ids) + 1, np.nan)
            np.fmin.at(starts, owner, time)
            start = np.where(np.isnan(time), time, starts[owner]) if owners.are_sessions else time
            time = start + np.concatenate(self._offsets) / self.columns.layout.offsets_a_second
        whose = "session" if owners.are_sessions else "user"
        for lacked, flags in (("item", item == EMPTY), (whose, owner == EMPTY), ("time", np.isnan(time))):
            self._drops.add_flagged(f"rows with no {lacked}", flags & usable, self.place)
            usable &= ~flags
        seconds = np.zeros(rows if self._seconds else 0)
        for first, part in self._seconds.items():
            seconds[first : first + len(part)] = np.nan_to_num(part)
        plays = PlayTable(numbered(0, rows), owner, item, time, seconds)
        return plays if usable.all() else plays.take(usable), owners, catalogue, dated

    def place(self, row: int) -> str:
        first, place, places = self._places[bisect_right(self._places, row, key=lambda batch: batch[0]) - 1]
        return place(places[row - first])

    def _add_batch(self, batch: Batch, table: Table, columns: Columns) -> list[tuple[int, str]]:
        """Returns the rows whose time is not one."""
        cells = {role: batch.cells[n] for role, n in columns.numbers.items()}
        first, rows = self.ends[-1], len(batch.places)
        if not rows:
            return []
        self.ends[-1] += rows
        check_count(self.ends[-1], MAX_PLAYS, "rows")
        self._places.append((first, table.place, batch.places))
        for role in cells.keys() & columns.layout.trim:
            cells[role] = pc.replace_substring_regex(cells[role], columns.layout.trim[role], "")
        if cells.keys() >= {"visitor", "user"} and "session" not in cells and not self._settings.user_column:
            _refuse_signed_out(cells, table.name, columns.names)
        self._owners.add(cells, rows)
        self._items.add(cells, rows)
        self.synthetic |= "synthetic" in cells and bool(are(cells["synthetic"][:1], TRUE)[0])
        unread: dict[str, Flags] = {}
        if "offset" in cells:
            self._offsets.append(offsets := read_numbers(cells["offset"]))
            sound = (offsets % 1 == 0) & (np.abs(offsets) < LATEST)  # 1.234 may mean 1,234
            unread["offset"] = ~sound & matches(cells["offset"], r"\S")
        if "date" in cells:
            both = pc.binary_join_element_wise(pc.utf8_trim_whitespace(cells["date"]), cells["time"], " ")
            cells["time"] = pc.if_else(matches(cells["time"], r"^\s*\d\d?:"), both, cells["time"])
        if "time" in cells:
            unread["time"] = self._clock.add(cells["time"], lambda row: self.place(first + row))
        faults = {row: role for role, flags in unread.items() for row in np.flatnonzero(flags).tolist()}
        self._unreadable += (first + row for row in faults)
        return [
            (batch.places[row], f"{cells[role][row].as_py()[:40]!r} in {columns.names[role]} is not a time")
            for row, role in faults.items()
        ]

    def _ids(self, labels: Labels) -> tuple[Int32s, dict[str, pa.Array]]:
        rows, cells = labels.finish()
        for role in cells.keys() & {"session", "user", "item", "artist"}:
            if (rounded := matches(cells[role], _ROUNDED)).any():
                row = int(rounded[rows].argmax())
                raise InputError(
                    f"{self.place(row)}: a spreadsheet has rounded the id {cells[role][rows[row]]}, so ids "
                    f"have merged; export the log again with {self.columns.names.get(role)} as text"
                )
        return rows, cells


def _kind(columns: Columns) -> str:
    """What must agree between the files of one log."""
    layout, given = columns.layout, columns.numbers
    owner = next((role for role in OWNER_ROLES[: 2 - layout.personal] if role in given), None)
    roles = [owner, "item" if "item" in given else "title", "time", "offset"]
    name = [layout.name] if layout.personal or layout.repeats else []
    return ", ".join(name + [role for role in roles if role and role in given])


def _refuse_signed_out(cells: Mapping[str, pa.Array], table: str, names: Mapping[str, str]) -> None:
    nobody = "|".join(map(re.escape, ["", *MISSING]))
    if (are(cells["user"], nobody) & ~are(cells["visitor"], nobody)).any():
        user, visitor = shlex.quote(names["user"]), shlex.quote(names["visitor"])
        raise InputError(
            f"{table}: {user} is empty for visitors who are signed out. To keep them, add "
            f"--user-column {visitor}; to drop them, --user-column {user}"
        )
