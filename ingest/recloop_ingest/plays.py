"""The one path from the rows of any table to plays."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.columns import ITEM_ROLES, Columns
from recloop_ingest.dates import matches, numbers
from recloop_ingest.drops import Drops
from recloop_ingest.items import identify
from recloop_ingest.labels import Labels, joined, ranked
from recloop_ingest.limits import MAX_ITEMS, MAX_PLAYS, MAX_SESSIONS, check_count
from recloop_ingest.table import Batch, Table
from recloop_ingest.times import Clock
from recloop_schemas.arrays import EMPTY, Flags, Floats, Int32s
from recloop_schemas.errors import InputError
from recloop_schemas.reading import DataSettings

_NOBODY: Final = ["NA", "N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "-1"]


@dataclass(frozen=True)
class Plays:
    """The usable rows, in the order of the files."""

    owners: Int32s  # a session or a user: a row of `owner_ids`
    items: Int32s  # a row of `catalogue`
    times: Floats
    held_out: Flags  # from a file of held-out sessions
    owner_ids: pa.Array
    owner: str  # "session", "session and user", "user" or "nobody"
    catalogue: pa.Table
    dated: bool


class PlayReader:
    """Takes tables one after another. They have the same roles as the first, in any order."""

    def __init__(self, columns: Columns, settings: DataSettings, drops: Drops) -> None:
        self.columns, self.synthetic, self.rows = columns, False, 0
        self._drops = drops
        self._owner_roles = [role for role in ("session", "user") if role in columns.numbers]
        self._owners = Labels(max(len(self._owner_roles), 1), MAX_SESSIONS, "sessions")
        self._items = Labels(len(ITEM_ROLES), MAX_ITEMS, "items")
        self._clock = Clock(settings)
        self._offsets: list[Floats] = []
        self._unreadable: list[Flags] = []
        self._places: list[tuple[int, Callable[[int], str], Sequence[int]]] = []  # a batch's first row, too

    def add(self, table: Table, columns: Columns) -> Hashable:
        """Returns a mark that a copy of the table would share."""
        if (kind := _kind(columns)) != (first := _kind(self.columns)):
            raise InputError(f"{table.name} ({kind}) is not laid out like the files before it ({first})")
        self._drops.add("lines above the table", table.lines_above, table.name)
        wanted, before, opening = sorted(set(columns.numbers.values())), self.rows, ""
        for batch in table.read(wanted):
            faults = batch.faults
            if batch.places:
                cells = {
                    role: batch.columns[wanted.index(number)] for role, number in columns.numbers.items()
                }
                faults = faults + self._add_batch(table, batch, cells)
                opening = opening or str([column[:100].to_pylist() for column in cells.values()])
            if faults:
                place, fault = min(faults)
                self._drops.bad_rows(len(faults), table.place(place), fault)
        return (self.rows - before, opening) if opening else object()

    def finish(self, first_held_out: int) -> Plays:
        """Rows from `first_held_out` on came from files of held-out sessions."""
        self._owners.flush()
        rows, cells = self._items.finish()
        items, catalogue = identify(rows, dict(zip(ITEM_ROLES, cells, strict=True)))
        owners, owner_ids, owner = self._identify_owners()
        usable = ~np.concatenate(self._unreadable)
        times, dated = np.arange(1.0, self.rows + 1), False
        if "time" in self.columns.numbers:
            read = self._clock.finish()
            times, dated, misfits = read.seconds, read.dated, read.misfits & usable
            if misfits.any():
                self._drops.bad_rows(int(misfits.sum()), self._place(int(misfits.argmax())), read.why)
            usable &= ~misfits
        offsets = np.concatenate(self._offsets) if self._offsets else 0
        lacking = {
            "item": items == EMPTY,
            "time": np.isnan(times + offsets),
            owner.split()[0]: owners == EMPTY,
        }
        for what, flags in lacking.items():
            self._drops.add_flagged(f"rows with no {what}", flags & usable, self._place)
            usable &= ~flags
        if self._offsets and owner.startswith("session"):  # which may go on past midnight, under a new date
            starts = np.full(len(owner_ids) + 1, np.inf)
            np.minimum.at(starts, owners[usable], times[usable])
            times = starts[owners]
        times += offsets / self.columns.layout.offsets_a_second
        if self.columns.layout.repeats:
            repeats = _repeats(owners, items, times) & usable
            self._drops.add_flagged("rows that repeat a play", repeats, self._place)
            usable &= ~repeats
        held_out = np.zeros(self.rows, bool)
        held_out[first_held_out:] = True
        keep = slice(None) if usable.all() else usable
        return Plays(
            owners[keep], items[keep], times[keep], held_out[keep], owner_ids, owner, catalogue, dated
        )

    def _add_batch(self, table: Table, batch: Batch, cells: dict[str, pa.Array]) -> list[tuple[int, str]]:
        """Returns the rows whose time is not one."""
        size = len(batch.places)
        self._places.append((self.rows, table.place, batch.places))
        self.rows += size
        check_count(self.rows, MAX_PLAYS, "rows")

        def column(role: str) -> pa.Array:
            return cells[role] if role in cells else pa.repeat("", size)

        self._owners.add([column(role) for role in self._owner_roles] or [pa.repeat("1", size)])
        self._items.add([column(role) for role in ITEM_ROLES])
        if "synthetic" in cells:
            self.synthetic |= cells["synthetic"][0].as_py().strip().lower() in ("1", "1.0", "true")
        unreadable, faults = np.zeros(size, bool), {}
        for role in (role for role in ("offset", "time") if role in cells):
            text = _with_date(cells) if role == "time" else cells[role]
            if role == "time":
                missing = self._clock.add(text, lambda row: table.place(batch.places[row]))
            else:
                self._offsets.append(numbers(text))
                missing = self._offsets[-1] % 1 != 0  # 1.234 is not a count of milliseconds
            bad = np.flatnonzero(missing & matches(text, r"\S")) if missing.any() else []
            faults |= {
                row: f"{text[row].as_py()[:40]!r} in {self.columns.names[role]} is not a time" for row in bad
            }
        unreadable[list(faults)] = True
        self._unreadable.append(unreadable)
        return [(batch.places[row], fault) for row, fault in faults.items()]

    def _identify_owners(self) -> tuple[Int32s, pa.Array, str]:
        rows, cells = self._owners.finish()
        owners, ids = ranked(cells[0])
        owner = next(iter(self._owner_roles), "nobody")
        if len(cells) == 2:
            # Some logs count each user's sessions from 1. One who signs in halfway is still one user.
            users, _ = ranked(
                pc.if_else(pc.is_in(cells[1], pa.array(_NOBODY, cells[1].type)), None, cells[1])
            )
            pairs = np.unique((owners.astype(np.int64) << 32 | users)[(users != EMPTY) & (owners != EMPTY)])
            if not np.diff(pairs >> 32).all():
                owners, ids = ranked(pc.coalesce(joined(cells[1], "#", cells[0]), cells[0]))
                owner = "session and user"
        if owner == "user" and self.columns.layout.personal:
            ids = pa.array(np.arange(1, len(ids) + 1)).cast(ids.type)
        return owners[rows], ids, owner

    def _place(self, row: int) -> str:
        first, place, places = self._places[bisect_right(self._places, row, key=lambda batch: batch[0]) - 1]
        return place(places[row - first])


def _kind(columns: Columns) -> str:
    """What must agree between the files of one log."""
    owner = next((role for role in ("session", "user") if role in columns.numbers), None)
    item = "item" if "item" in columns.numbers else "title"
    roles = [role for role in (owner, item, "time", "offset") if role in columns.numbers]
    special = columns.layout.personal or columns.layout.repeats
    return ", ".join([columns.layout.name] * special + list(map(str, roles)))


def _with_date(cells: dict[str, pa.Array]) -> pa.Array:
    """The times, with the date before those that are only a time of day."""
    if "date" not in cells:
        return cells["time"]
    both = pc.binary_join_element_wise(pc.utf8_trim_whitespace(cells["date"]), cells["time"], " ")
    return pc.if_else(matches(cells["time"], r"^\s*\d\d?:"), both, cells["time"])


def _repeats(*columns: Int32s | Floats) -> Flags:
    """Which rows equal an earlier one."""
    order = np.lexsort(columns)
    repeats = np.zeros(len(order), bool)
    repeats[order[1:]] = np.all([column[order[1:]] == column[order[:-1]] for column in columns], axis=0)
    return repeats
