"""The real log as the simulation sees it: a catalogue, training sessions and held-out sessions."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s, Ragged, read_only
from recloop_schemas.data.ingest_report import Size
from recloop_schemas.errors import InputError

CATALOGUE_LAYOUT = pa.schema(
    [
        ("item_id", pa.string()),
        ("artist_id", pa.string()),
        ("title", pa.string()),
        ("artist_name", pa.string()),
        ("attributes", pa.map_(pa.string(), pa.string())),
    ]
)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The items played in training, sorted by `item_id` as text. An item's number is its row."""

    table: pa.Table  # CATALOGUE_LAYOUT; all but item_id may be null
    release_rounds: Int32s | None = None
    """The round from which each item exists, or 0 if it is there from the start. None if all are."""

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def artists(self) -> Int32s:
        """Each item's artist as a number from 0, or `EMPTY` where it is unknown."""
        return read_only(self.numbered("artist_id"))  # Plug-ins see this very array.

    @property
    def artists_or_items(self) -> Int32s:
        """`artists`, where an item with none has one of its own."""
        unknown = self.artists == EMPTY
        return np.where(unknown, self.artists.max() + np.cumsum(unknown), self.artists).astype(np.int32)

    @cached_property
    def rounds(self) -> Int32s:
        """`release_rounds`, with zeros for None."""
        return np.zeros(len(self), np.int32) if self.release_rounds is None else self.release_rounds

    @cached_property
    def last_release(self) -> int:
        return int(self.rounds.max(initial=0))

    def released(self, number: int) -> Flags:
        """The items that exist in this round. Calls about one round in a row give the very same array."""
        number = min(number, self.last_release)
        if number not in self._released:
            self._released.clear()
            self._released[number] = read_only(self.rounds <= number)
        return self._released[number]

    @cached_property
    def _released(self) -> dict[int, Flags]:
        return {}

    def numbered(self, attribute: str) -> Int32s:
        """Each item's value of the attribute as a number from 0, or `EMPTY` where it has none."""
        return np.array(
            self.attribute(attribute).combine_chunks().dictionary_encode().indices.fill_null(EMPTY), np.int32
        )

    def require_artists(self, needed_by: str) -> None:
        if (self.artists == EMPTY).all():
            raise InputError(
                f"{needed_by} needs artists, and the data has none: add an ArtistId column or an item table"
            )

    def members(self, attribute: str, values: Sequence[str], needed_by: str) -> Flags:
        """The items whose attribute has one of the values. Each must occur, and in no other letter case."""
        column = self.attribute(attribute)
        if not (present := set(pc.unique(column).drop_null().to_pylist())):
            raise InputError(
                f"{needed_by}: no item has the attribute '{attribute}'; "
                "bring it in an item table (--items), or name the log's column with --attributes"
            )
        if absent := [value for value in values if value not in present]:
            nearest = difflib.get_close_matches(absent[0], sorted(present)[:10_000], n=1, cutoff=0)[0]
            raise InputError(
                f"{needed_by}: no item's {attribute} is '{absent[0]}'; one that occurs is '{nearest}'"
            )
        named = {} if attribute.endswith("_id") else {value.casefold(): value for value in values}
        if twins := sorted(other for other in present - set(values) if other.casefold() in named):
            raise InputError(
                f"{needed_by}: {attribute} is spelled both '{named[twins[0].casefold()]}' and '{twins[0]}', "
                "so the group would miss some items; spell it one way in the data"
            )
        return np.asarray(pc.is_in(column, pa.array(values, pa.string())))

    def attribute(self, name: str) -> pa.ChunkedArray:
        """One text value per item, from a column or else from `attributes`. Null where it has none."""
        if name in self.table.column_names and name != "attributes":
            return self.table[name]
        return pc.map_lookup(self.table["attributes"], name, "first")


@dataclass(frozen=True, eq=False)
class RealSessions:
    """Sessions ordered by (time of last play, id as text), each with its plays in time order."""

    ids: pa.Array  # string, one per session
    plays: Ragged  # item numbers
    times: Floats  # one per play: Unix seconds, or the file's own numbers where it has only an order
    users: Int32s  # one per session: its user as a number from 1, or 0 where that is unknown

    def __len__(self) -> int:
        return len(self.plays)

    @property
    def size(self) -> Size:
        items = self.plays.values
        return Size(events=len(items), sessions=len(self), items=int(np.count_nonzero(np.bincount(items))))


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a run starts from. Listener `i` stands for training session `i`."""

    catalogue: Catalogue
    train: RealSessions
    test: RealSessions  # may be empty; holds catalogue items only, at least two to a session
