"""The one path from the rows of any table to plays."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recloop_ingest.columns import ITEM_ROLES, Columns
from recloop_ingest.drops import Drops
from recloop_ingest.items import identify_items
from recloop_ingest.labels import Labels
from recloop_ingest.limits import MAX_ITEMS, MAX_PLAYS, MAX_SESSIONS, check_count
from recloop_ingest.owners import OWNER_ROLES, Owners, identify_owners
from recloop_ingest.table import Table
from recloop_ingest.times import Clock
from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings


@dataclass(frozen=True)
class PlayTable:
    """The usable rows, in the order of the files."""

    owner: Int32s  # a row of `owners.ids`
    item: Int32s  # a row of `catalogue`
    time: Floats
    held_out: Flags  # from a file of held-out sessions
    owners: Owners
    catalogue: pa.Table
    dated: bool


class PlayReader:
    """Takes the tables of a log one after another. Their columns may differ in name and order."""

    def __init__(self, columns: Columns, settings: DataSettings, drops: Drops) -> None:
        self.columns = columns  # of the first table
        self.rows = 0
        self.synthetic = False
        self._drops = drops
        self._owners = Labels(
            [role for role in OWNER_ROLES if role in columns.numbers], MAX_SESSIONS, "sessions"
        )
        self._items = Labels(ITEM_ROLES, MAX_ITEMS, "items")
        self._clock = Clock(settings)
        self._unreadable: list[int] = []
        self._places: list[tuple[int, Callable[[int], str]]] = []  # each batch's first row, and its `place`

    def add(self, table: Table, columns: Columns) -> Hashable:
        """Returns a mark that a copy of the table would share."""
        if (kind := _kind(columns)) != (first := _kind(self.columns)):
            raise InputError(f"{table.name} ({kind}) is not laid out like the files before it ({first})")
        self._drops.add("lines above the table", table.lines_above, table.name)
        wanted, before, opening = sorted(set(columns.numbers.values())), self.rows, ""
        for batch in table.read(wanted):
            faults = batch.faults
            if batch.places:
                cells = {role: batch.columns[wanted.index(n)] for role, n in columns.numbers.items()}
                faults = faults + self._add_batch(cells, batch.places, table.place)
                opening = opening or str([column[:100].to_pylist() for column in cells.values()])
            if faults:
                place, fault = min(faults)
                self._drops.bad_rows(len(faults), table.place(place), fault)
        return (self.rows - before, opening) if opening else object()

    def finish(self, first_held_out: int) -> PlayTable:
        """Rows from `first_held_out` on came from files of held-out sessions."""
        layout = self.columns.layout
        self._owners.flush()
        item, catalogue = identify_items(*self._items.finish())
        owner, owners = identify_owners(*self._owners.finish(), anonymous=layout.personal)
        times = self._clock.finish(self.rows)
        usable = np.ones(self.rows, bool)
        usable[self._unreadable] = False
        if (misfits := times.misfits & usable).any():
            self._drops.bad_rows(int(misfits.sum()), self._place(int(misfits.argmax())), times.why)
            usable &= ~misfits

        def drop(reason: str, flags: Flags) -> None:
            self._drops.add_flagged(reason, flags & usable, self._place)
            usable[flags] = False

        drop("rows with no item", item == EMPTY)
        drop(f"rows with no {'session' if owners.are_sessions else 'user'}", owner == EMPTY)
        time = times.seconds
        if times.offsets is not None:
            start = _first(time, owner) if owners.are_sessions else time  # the date may change at midnight
            time = start + times.offsets / layout.offsets_a_second
        drop("rows with no time", np.isnan(times.seconds) | np.isnan(time))
        if layout.repeats:
            drop("rows that repeat a play", _repeats(owner, item, time))
        held_out = np.arange(self.rows) >= first_held_out
        keep = slice(None) if usable.all() else usable
        return PlayTable(owner[keep], item[keep], time[keep], held_out[keep], owners, catalogue, times.dated)

    def _add_batch(
        self, cells: dict[str, pa.Array], places: Sequence[int], place: Callable[[int], str]
    ) -> list[tuple[int, str]]:
        """Returns the rows whose time is not one."""
        first, self.rows = self.rows, self.rows + len(places)
        check_count(self.rows, MAX_PLAYS, "rows")
        self._places.append((first, lambda row: place(places[row])))
        self._owners.add(cells, len(places))
        self._items.add(cells, len(places))
        if "synthetic" in cells:
            self.synthetic |= cells["synthetic"][0].as_py().strip().lower() in ("1", "1.0", "true")
        faults = self._clock.add(cells, self._places[-1][1])
        self._unreadable += (first + row for row in faults)
        names = self.columns.names
        return [
            (places[row], f"{cell[:40]!r} in {names[role]} is not a time")
            for row, (role, cell) in faults.items()
        ]

    def _place(self, row: int) -> str:
        first, place = self._places[bisect_right(self._places, row, key=lambda batch: batch[0]) - 1]
        return place(row - first)


def _kind(columns: Columns) -> str:
    """What must agree between the files of one log."""
    owner = next((role for role in OWNER_ROLES if role in columns.numbers), None)
    item = "item" if "item" in columns.numbers else "title"
    roles = [role for role in (owner, item, "time", "offset") if role in columns.numbers]
    special = columns.layout.personal or columns.layout.repeats
    return ", ".join([columns.layout.name] * special + list(map(str, roles)))


def _first(times: Floats, owner: Int32s) -> Floats:
    """For each row, the earliest time of its owner."""
    earliest = np.full(owner.max() + 2, np.nan)  # the last is for EMPTY
    np.fmin.at(earliest, owner, times)
    return earliest[owner]


def _repeats(*columns: Int32s | Floats) -> Flags:
    """Which rows equal an earlier one."""
    order = np.lexsort(columns)
    repeats = np.zeros(len(order), bool)
    repeats[order[1:]] = np.all([column[order[1:]] == column[order[:-1]] for column in columns], axis=0)
    return repeats
