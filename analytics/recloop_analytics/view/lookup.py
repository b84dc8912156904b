"""One track, artist or listener, looked up in the log fast enough for a page.

The SQL views give the same numbers, but would read every playlist of the run for each of them.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from recloop_analytics.runs import Run
from recloop_schemas.data.arrays import Int64s
from recloop_schemas.events.blocks import Series
from recloop_streams.folder import RunFolder, side_by_side

ItemRow: TypeAlias = dict[str, Any]

MOST_FOUND = 30
_COUNTED_FILES = 512

_ITEMS = """
select
    *, lower(strip_accents(concat_ws(' ', artist_name, artist_id))) as artist_text,
    concat_ws(' ', lower(strip_accents(concat_ws(' ', title, item_id))), artist_text) as text
from items
"""


class Round(NamedTuple):
    number: int
    seed: list[ItemRow]
    carried: bool
    playlist: list[ItemRow]
    listens: list[ItemRow]
    """Each also says whether it is `organic`."""


class LogIndex:
    """The items and the listeners of one log. An item's or a listener's number is its row."""

    def __init__(self, run: Run) -> None:
        with run.database() as database:
            items = database.table(_ITEMS)
        self._items = items.append_column("item", pa.array(np.arange(len(items)))).combine_chunks()
        self._sessions = run.snapshot.folder.dataset.train

    def items(self, numbers: Sequence[int] | Int64s) -> list[ItemRow]:
        return _rows(self._items.take(pa.array(numbers, pa.int64())))

    def items_with(self, column: str, value: str) -> pa.Table:
        """Most played first."""
        return self._items.filter(pc.field(column) == value).sort_by([("plays", "descending")])

    def listener(self, listener_id: str) -> int | None:
        number: int = pc.index(self._sessions.ids, listener_id).as_py()
        return None if number < 0 else number

    def real_session(self, listener: int) -> Int64s:
        return self._sessions.plays[listener].astype(np.int64)

    def listeners_of(self, items: Int64s) -> list[str]:
        """The first of those whose real session has one of the items."""
        plays = self._sessions.plays
        places = np.flatnonzero(np.isin(plays.values, items))
        listeners = np.unique(np.searchsorted(plays.offsets, places, "right") - 1)
        return list(self._sessions.ids.take(listeners[:MOST_FOUND]).to_pylist())

    def search(self, query: str) -> dict[str, list[Any]]:
        """Those that have every word, whatever its case and accents. An equal id comes first."""
        plain = "".join(c for c in unicodedata.normalize("NFD", query) if not unicodedata.combining(c))
        words, ids = unicodedata.normalize("NFC", plain).lower().split(), self._sessions.ids

        def best(table: pa.Table, text: str, key: str) -> pa.Table:
            for word in words:
                table = table.filter(pc.match_substring(table[text], word))
            table = table.append_column("exact", pc.equal(table[key], query))
            order = [("exact", "descending"), ("plays", "descending"), (key, "ascending")]
            return table.take(pc.select_k_unstable(table, MOST_FOUND, order)) if len(table) else table

        listeners = ids.filter(pc.match_substring(ids, query, ignore_case=True))[:MOST_FOUND].to_pylist()
        return {
            "tracks": _rows(best(self._items, "text", "item_id")),
            "artists": _rows(best(self._artists, "artist_text", "artist_id")),
            "listeners": list(dict.fromkeys([query] * (self.listener(query) is not None) + listeners)),
        }

    @cached_property
    def _artists(self) -> pa.Table:
        known = self._items.filter(pc.is_valid(self._items["artist_id"]))
        sums = [("artist_name", "min"), ("artist_text", "min"), ("plays", "sum")]
        grouped = known.group_by("artist_id").aggregate(sums)
        return grouped.rename_columns({f"{name}_{how}": name for name, how in sums})


def exposure(run: Run, items: pa.Table) -> dict[int, int]:
    """By iteration, from the first at which any is released: the slots of the probe that the items fill."""
    every = run.snapshot.folder.started.settings.retraining.every
    release = pc.min(items["release_round"]).as_py()
    iterations = [at for at in range(run.snapshot.iterations) if at * every >= release]
    return _sums(run, "playlist", [Series("recommendations", "probe", at) for at in iterations], items)


def listens(run: Run, items: pa.Table) -> dict[int, int]:
    """By round."""
    rounds = range(1, run.snapshot.rounds + 1)
    return _sums(run, "listens", [Series("listens", "round", number) for number in rounds], items)


def story(run: Run, index: LogIndex, listener: int, rounds: Iterable[int]) -> list[Round]:
    """Those of the rounds in which the listener took part."""

    def row(name: str, number: int, *columns: str) -> dict[str, Any]:
        data = pa.BufferReader(run.snapshot.folder.checked(Series(name, "round", number)))
        found = pq.read_table(
            data, columns=list(columns), filters=[("listener", "==", listener)], use_threads=False
        )
        return next(iter(found.to_pylist()), {})

    def one(number: int) -> Round | None:
        if not (heard := row("listens", number, "seed", "carried", "listens", "organic")):
            return None
        playlist = index.items(row("recommendations", number, "playlist")["playlist"])
        played = [
            item | {"organic": position in heard["organic"]}
            for position, item in enumerate(index.items(heard["listens"]), 1)
        ]
        return Round(number, index.items(heard["seed"]), heard["carried"], playlist, played)

    return list(filter(None, side_by_side(one, rounds)))


def _sums(run: Run, column: str, files: Sequence[Series], items: pa.Table) -> dict[int, int]:
    folder, numbers = run.snapshot.folder, items["item"].to_numpy()

    def total(series: Series) -> int:
        return int(_counts(_File(folder.checksums(series).file, folder, series, column))[numbers].sum())

    return dict(zip((series.number for series in files), side_by_side(total, files), strict=True))


@dataclass(frozen=True)
class _File:
    """Equal if the contents are."""

    checksum: str
    folder: RunFolder = field(compare=False)
    series: Series = field(compare=False)
    column: str = field(compare=False)


@lru_cache(_COUNTED_FILES)
def _counts(file: _File) -> np.ndarray[Any, Any]:
    """How often each item is in the column."""
    lists = pq.ParquetFile(pa.BufferReader(file.folder.checked(file.series))).read(
        [file.column], use_threads=False
    )
    counts = np.bincount(pc.list_flatten(lists[0]).to_numpy(), minlength=file.folder.started.items)
    return counts.astype(np.min_scalar_type(counts.max()))


def _rows(table: pa.Table) -> list[ItemRow]:
    return list(table.to_pylist(maps_as_pydicts="lossy"))
