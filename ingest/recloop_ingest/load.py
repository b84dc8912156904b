"""Users' files to a dataset, with an account of how they were read."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.columns import NONE, flag, given
from recloop_ingest.drops import Drops
from recloop_ingest.items import describe
from recloop_ingest.plays import PlayReader
from recloop_ingest.sessions import SessionTable, cut, filtered, hold_out_latest
from recloop_ingest.sources import Parts, Source, gather, logs, opened
from recloop_schemas.data.arrays import Ragged, offsets_of
from recloop_schemas.data.dataset import Catalogue, Dataset, RealSessions
from recloop_schemas.data.ingest_report import IngestReport, Lengths, Size
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

__all__ = ["Source", "load"]


class _Read(NamedTuple):
    name: str
    encoding: str | None


def load(
    data: Source,
    test: Source | None = None,
    settings: DataSettings | None = None,
    *,
    items: Source | None = None,
) -> tuple[Dataset, IngestReport]:
    """Read a log, cut it into sessions, and hold out those of `test`, or else the latest.

    `items` is an item table, in place of `settings.items`. Whatever cannot be used raises `InputError`.
    """
    settings = settings or DataSettings()
    drops = Drops(settings.skip_bad_rows)
    parts = gather(data, test, settings.items if items is None else items, drops)
    if parts.held_out and (settings.test_share is not None or settings.test_days is not None):
        raise InputError(f"{parts.held_out[0].name} is held out, so leave out --test-share and --test-days")

    reader, tables, first_held_out = _read(parts, settings, drops)
    plays = reader.finish(first_held_out)
    if plays.held_out.all():
        drops.nothing_left(tables[0].name)
    catalogue, dated, columns = plays.catalogue, plays.dated, reader.columns.names
    if parts.items:
        with opened(parts.items, settings) as (table, *_):
            catalogue, described = describe(catalogue, table, settings, drops)
        tables.append(_Read(table.name, table.encoding()))
        columns |= {role: f"{name} in {table.name}" for role, name in described.items() if role != "item"}
    for role, name in given(settings).items():
        if role not in columns and name != NONE:
            raise InputError(f"{tables[0].name} has no column {name!r}; check {flag(role)}")

    sessions, how = cut(plays, settings)
    del plays
    sessions = filtered(sessions, catalogue["item_id"], settings, drops)
    if sessions.held_out.all():
        drops.nothing_left(tables[0].name)
    sessions = sessions.in_order()
    if not parts.held_out:
        sessions = hold_out_latest(sessions, dated, settings)
    dataset = _dataset(sessions, catalogue, drops)
    return dataset, IngestReport(
        source=[table.name for table in tables],
        synthetic=reader.synthetic,
        layout=reader.columns.layout.name,
        encodings=sorted({table.encoding or "utf-8" for table in tables} - {"utf-8"}),
        columns={role: name for role, name in columns.items() if role != "synthetic"},
        cut=how,
        dated=dated,
        **_statistics(sessions, catalogue),
        train=_size(dataset.train),
        test=_size(dataset.test),
        drops=drops.all,
    )


def _read(parts: Parts, settings: DataSettings, drops: Drops) -> tuple[PlayReader, list[_Read], int]:
    """The reader with every row in it, the tables, and the number of rows before the held-out ones."""
    reader, tables, ends = None, [], [0]
    for files in [parts.log, parts.held_out] if parts.held_out else [parts.log]:
        seen: dict[Hashable, str] = {}
        for table, columns in logs(files, settings, drops):
            reader = reader or PlayReader(columns, settings, drops)
            if (mark := reader.add(table, columns)) in seen:
                raise InputError(f"{table.name} repeats the plays of {seen[mark]}; give only one of them")
            seen[mark] = table.name
            tables.append(_Read(table.name, table.encoding()))
        if reader is None or reader.rows == ends[-1]:
            drops.nothing_left(tables[-1].name)
        ends.append(reader.rows)
    assert reader
    return reader, tables, ends[1]


def _dataset(sessions: SessionTable, catalogue: pa.Table, drops: Drops) -> Dataset:
    """The catalogue is what was played in training, and held-out sessions keep to it."""
    train, test = sessions.keep_sessions(~sessions.held_out), sessions.keep_sessions(sessions.held_out)
    known = np.bincount(train.items, minlength=len(catalogue)) > 0
    ids, items = catalogue["item_id"], test.items
    drops.add_flagged(
        "held-out plays of items unseen in training",
        ~known[items],
        lambda play: f"item {ids[items[play]].as_py()}",
    )
    test = test.keep_plays(known[items])
    drops.add_flagged("held-out sessions left with one play", test.lengths == 1, test.name)
    # Losing its last play can move a session.
    test = test.keep_sessions(test.lengths > 1).in_order()
    numbers = (np.cumsum(known) - 1).astype(np.int32)

    def real(part: SessionTable) -> RealSessions:
        return RealSessions(
            part.ids, Ragged(offsets_of(part.lengths), numbers[part.items]), np.array(part.times)
        )

    return Dataset(Catalogue(catalogue.filter(known).combine_chunks()), real(train), real(test))


def _statistics(sessions: SessionTable, catalogue: pa.Table) -> dict[str, Any]:
    counts = np.bincount(sessions.items, minlength=len(catalogue))
    plays, lengths = np.sort(counts[counts > 0]), sessions.lengths
    items = len(plays)
    return {
        "events": len(sessions.items),
        "sessions": len(lengths),
        "items": items,
        "artists": pc.count_distinct(catalogue["artist_id"].filter(counts > 0)).as_py(),
        "first_time": sessions.times.min(),
        "last_time": sessions.times.max(),
        "session_lengths": Lengths(
            min=lengths.min(), median=np.median(lengths), mean=lengths.mean(), max=lengths.max()
        ),
        "gini": (2 * np.arange(1, items + 1) - items - 1) @ plays / (items * plays.sum()),
    }


def _size(sessions: RealSessions) -> Size:
    items = sessions.plays.values
    return Size(events=len(items), sessions=len(sessions), items=int(np.count_nonzero(np.bincount(items))))
