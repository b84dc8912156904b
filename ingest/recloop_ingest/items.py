"""What makes an item, and what is known of it from the log and from an item table."""

from collections.abc import Mapping
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.columns import ITEM_ROLES, item_table_columns
from recloop_ingest.drops import Drops
from recloop_ingest.labels import clean, joined, ranked
from recloop_ingest.layouts import key, untyped
from recloop_ingest.table import Table
from recloop_schemas.data.arrays import EMPTY, Int32s, offsets_of
from recloop_schemas.data.dataset import CATALOGUE_LAYOUT
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

_COLUMNS: Final = {"artist": "artist_id", "title": "title", "artist_name": "artist_name"}


def identify_items(rows: Int32s, cells: Mapping[str, pa.Array]) -> tuple[Int32s, pa.Table]:
    """Each play's item, `EMPTY` if it has none, and the items in `CATALOGUE_LAYOUT`.

    `cells` hold the distinct ways in which items were written, by role, and `rows` point into them.
    Where an item was written in several ways the commonest wins, so that the order of rows does not matter.
    """
    if pc.all(pc.match_substring_regex(cells["item"], r"^[\[({].*[\])}]$")).as_py():
        raise InputError("the item column holds lists; recloop needs one row for each play")
    cells = _complete(cells)
    numbers, ids = ranked(cells["item"])
    columns = {"item_id": ids, "attributes": pa.nulls(len(ids), CATALOGUE_LAYOUT.field("attributes").type)}
    ways = pa.table({"number": numbers, "rarity": -np.bincount(rows, minlength=len(numbers)), **cells})
    best_first = pc.sort_indices(ways, [(name, "ascending") for name in ways.column_names]).to_numpy()
    for role, column in _COLUMNS.items():
        known = cells[role].is_valid().to_numpy(zero_copy_only=False) & (numbers != EMPTY)
        usable = best_first[known[best_first]]
        best = usable[np.flatnonzero(np.diff(numbers[usable], prepend=EMPTY))]
        chosen = np.full(len(ids), EMPTY)
        chosen[numbers[best]] = best
        columns[column] = cells[role].take(pa.array(chosen, mask=chosen == EMPTY))
    return numbers[rows], pa.table(columns, CATALOGUE_LAYOUT)


def describe(
    items: pa.Table, table: Table, settings: DataSettings, drops: Drops
) -> tuple[pa.Table, dict[str, str]]:
    """The items with what an item table says of them, and the table's columns by role."""
    columns = item_table_columns(table, settings)
    others = [n for n, name in enumerate(table.header) if key(name) and n not in columns.numbers.values()]
    parts = []
    for batch in table.read([*columns.numbers.values(), *others]):
        if batch.faults:
            place, fault = batch.faults[0]
            drops.bad_rows(len(batch.faults), table.place(place), fault)
        if batch.places:
            parts.append([clean(cells.cast(pa.large_string())) for cells in batch.columns])
    if not parts:
        raise InputError(f"the item table {table.name} has no rows")
    whole = [pa.concat_arrays(column) for column in zip(*parts, strict=True)]
    cells = _complete(dict(zip(columns.numbers, whole, strict=False)))
    rows = pc.index_in(items["item_id"].combine_chunks().cast(pa.large_string()), cells["item"])
    if rows.null_count == len(rows):
        raise InputError(
            f"the item table {table.name} has none of the log's items, such as {items[0][0].as_py()!r}"
        )
    described = {"item_id": items["item_id"]}
    for role, column in _COLUMNS.items():
        own, told = items[column], cells[role].take(rows).cast(pa.string())
        # A name stands in for an artist's id only where the log has none.
        described[column] = pc.coalesce(told, own) if role in columns.numbers else pc.coalesce(own, told)
    names = [untyped(table.header[number]) for number in others]
    described["attributes"] = _attributes(
        names, [cells.take(rows) for cells in whole[len(columns.numbers) :]], len(rows)
    )
    return pa.table(described, CATALOGUE_LAYOUT), columns.names


def _complete(cells: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Every role, with names standing in for ids that are missing."""
    blank = pa.nulls(len(next(iter(cells.values()))), pa.large_string())
    item, artist, artist_name, title = (cells.get(role, blank) for role in ITEM_ROLES)
    if item.null_count:
        item = pc.coalesce(item, joined(pc.coalesce(artist_name, artist), " - ", title), title)
    return dict(zip(ITEM_ROLES, (item, pc.coalesce(artist, artist_name), artist_name, title), strict=True))


def _attributes(names: list[str], columns: list[pa.Array], items: int) -> pa.Array:
    if not names:
        return pa.nulls(items, CATALOGUE_LAYOUT.field("attributes").type)
    known = np.stack([column.is_valid().to_numpy(zero_copy_only=False) for column in columns], axis=1)
    item, attribute = np.nonzero(known)  # (items, attributes)
    values = pa.concat_arrays(columns).take(attribute * items + item).cast(pa.string())
    offsets = offsets_of(known.sum(axis=1)).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, pa.array(names).take(attribute), values)
