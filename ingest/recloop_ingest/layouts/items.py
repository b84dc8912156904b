"""What makes an item, and what is known of it from the log and from an item table."""

from collections.abc import Mapping
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.drops import Drops
from recloop_ingest.layouts.columns import ITEM_ROLES, item_table_columns
from recloop_ingest.layouts.known import key, untyped
from recloop_ingest.layouts.labels import LISTS, as_ids, clean, holds_lists, joined, ranked
from recloop_ingest.readers.table import Table
from recloop_schemas.data.arrays import EMPTY, Flags, Int32s, Int64s, offsets_of
from recloop_schemas.data.dataset import CATALOGUE_LAYOUT
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

_COLUMNS: Final = {"artist": "artist_id", "title": "title", "artist_name": "artist_name"}


def identify_items(
    rows: Int32s, cells: Mapping[str, pa.Array], attributes: Mapping[str, str]
) -> tuple[Int32s, pa.Table]:
    """Each play's item, `EMPTY` if it has none, and the items in `CATALOGUE_LAYOUT`.

    `cells` hold the distinct ways in which items were written, by role, and `rows` point into them.
    Where an item was written in several ways the commonest wins, so that the order of rows does not matter.
    `attributes` names the roles that are attributes.
    """
    if holds_lists(cells["item"]):
        raise InputError(f"the item column {LISTS}")
    plays = np.bincount(rows, minlength=len(cells["item"]))
    cells = {**cells, "artist": _filled(cells["artist"], plays, cells["artist_name"])}
    if 0 < cells["item"].null_count < len(plays):
        cells["item"] = _filled(cells["item"], plays, _named(cells))
    cells = _complete(cells) | {role: cells[role] for role in attributes}
    cells["item"] = pc.if_else(pc.equal(cells["item"], "Unknown Artist - Unknown Track"), None, cells["item"])
    numbers, ids = ranked(cells["item"])
    columns = {"item_id": ids}
    ways = pa.table({"number": numbers, "rarity": -plays, **cells})
    best_first = pc.sort_indices(ways, [(name, "ascending") for name in ways.column_names]).to_numpy()
    for role in (*_COLUMNS, *attributes):
        known = cells[role].is_valid().to_numpy(zero_copy_only=False) & (numbers != EMPTY)
        usable = best_first[known[best_first]]
        best = usable[np.flatnonzero(np.diff(numbers[usable], prepend=EMPTY))]
        chosen = np.full(len(ids), EMPTY)
        chosen[numbers[best]] = best
        columns[_COLUMNS.get(role, role)] = cells[role].take(pa.array(chosen, mask=chosen == EMPTY))
    columns["attributes"] = _attributes(
        {name: columns.pop(role) for role, name in attributes.items()}, len(ids)
    )
    return numbers[rows], pa.table(columns, CATALOGUE_LAYOUT)


def describe(
    items: pa.Table, table: Table, settings: DataSettings, drops: Drops
) -> tuple[pa.Table, dict[str, str], Flags]:
    """The items with what an item table says of them, its columns by role, and which items it lacks."""
    columns = item_table_columns(table, settings)
    others = [n for n, name in enumerate(table.header) if key(name) and n not in columns.numbers.values()]
    parts, wanted = [], [*columns.numbers.values(), *others]
    for batch in table.read(wanted):
        drops.bad_rows(batch.faults, table.place)
        parts.append([clean(batch.cells[n].cast(pa.large_string())) for n in wanted])
    if not any(len(part[0]) for part in parts):
        raise InputError(f"the item table {table.name} has no rows")
    whole = [pa.concat_arrays(column) for column in zip(*parts, strict=True)]
    cells = _complete(dict(zip(columns.numbers, whole, strict=False)))
    ids = as_ids(pa.concat_arrays([items["item_id"].combine_chunks().cast(pa.large_string()), cells["item"]]))
    rows = pc.index_in(ids[: len(items)], ids[len(items) :], skip_nulls=True)
    if rows.null_count == len(rows):
        raise InputError(f"{table.name} has none of the log's items, such as {ids[0].as_py()!r}")
    described = {"item_id": items["item_id"]}
    for role, column in _COLUMNS.items():
        own, told = items[column], cells[role].take(rows).cast(pa.string())
        # A name stands in for an artist's id only where the log has none.
        described[column] = pc.coalesce(told, own) if role in columns.numbers else pc.coalesce(own, told)
    logged = items["attributes"].combine_chunks()
    values = {
        name: pc.map_lookup(logged, name, "first").cast(pa.large_string()) for name in settings.attributes
    }
    for number, column in zip(others, whole[len(columns.numbers) :], strict=True):
        name, told = untyped(table.header[number]), column.take(rows)
        values[name] = pc.coalesce(told, values[name]) if name in values else told
    described["attributes"] = _attributes(values, len(rows))
    return pa.table(described, CATALOGUE_LAYOUT), columns.names, np.asarray(rows.is_null())


def _complete(cells: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Every role, with names standing in for ids that are missing."""
    blank = pa.nulls(len(next(iter(cells.values()))), pa.large_string())
    item, artist, artist_name, title = (cells.get(role, blank) for role in ITEM_ROLES)
    if item.null_count:
        item = pc.coalesce(item, _named({"artist_name": artist_name, "artist": artist, "title": title}))
    return dict(zip(ITEM_ROLES, (item, pc.coalesce(artist, artist_name), artist_name, title), strict=True))


def _named(cells: Mapping[str, pa.Array]) -> pa.Array:
    artist = pc.coalesce(cells["artist_name"], cells["artist"])
    return pc.coalesce(joined(artist, " - ", cells["title"]), cells["title"])


def _filled(ids: pa.Array, plays: Int64s, names: pa.Array) -> pa.Array:
    """Where only some rows of a name have an id, the others get the one with the most plays."""
    if not 0 < ids.null_count < len(ids):
        return ids
    lacking = pc.if_else(ids.is_null(), names, None)
    known = pa.table({"id": ids, "name": names, "rarity": -plays})
    known = known.filter(pc.and_(ids.is_valid(), pc.is_in(names, lacking.drop_null())))
    known = known.sort_by([("rarity", "ascending"), ("id", "ascending")])
    return pc.coalesce(ids, known["id"].take(pc.index_in(lacking, known["name"])).combine_chunks())


def _attributes(by_name: Mapping[str, pa.Array], items: int) -> pa.Array:
    names, columns = list(by_name), list(by_name.values())
    if not names:
        return pa.nulls(items, CATALOGUE_LAYOUT.field("attributes").type)
    known = np.stack([column.is_valid().to_numpy(zero_copy_only=False) for column in columns], axis=1)
    item, attribute = np.nonzero(known)  # (items, attributes)
    values = pa.concat_arrays(columns).take(attribute * items + item).cast(pa.string())
    offsets = offsets_of(known.sum(axis=1)).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, pa.array(names).take(attribute), values)
