"""Users' files to a dataset, with an account of how they were read."""

from collections.abc import Hashable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.columns import NONE, flag, given
from recloop_ingest.drops import Drops
from recloop_ingest.items import describe
from recloop_ingest.plays import PlayReader
from recloop_ingest.sessions import Sessions, cut, filtered, hold_out_latest
from recloop_ingest.sources import Parts, Source, gather, logs, opened
from recloop_schemas.arrays import Ragged, offsets_of
from recloop_schemas.dataset import Catalogue, Dataset, RealSessions
from recloop_schemas.errors import InputError
from recloop_schemas.reading import DataSettings, Lengths, Reading, Size

__all__ = ["Source", "load"]


def load(
    data: Source,
    test: Source | None = None,
    settings: DataSettings | None = None,
    *,
    items: Source | None = None,
) -> tuple[Dataset, Reading]:
    """Read a log, cut it into sessions, and hold out those of `test`, or else the latest.

    `items` is an item table, in place of `settings.items`. Whatever cannot be used raises `InputError`.
    """
    settings = settings or DataSettings()
    drops = Drops(settings.skip_bad_rows)
    parts = gather(data, test, settings.items if items is None else items, drops)
    if parts.held_out and (settings.test_share is not None or settings.test_days is not None):
        raise InputError(f"{parts.held_out[0].name} is held out, so leave out --test-share and --test-days")

    reader, names, encodings, first_held_out = _read(parts, settings, drops)
    plays, columns = reader.finish(first_held_out), dict(reader.columns.names)
    if plays.held_out.all():
        drops.nothing_left(names[0])
    catalogue, dated = plays.catalogue, plays.dated
    if parts.items:
        with opened(parts.items, settings) as tables:
            catalogue, described = describe(catalogue, tables[0], settings, drops)
        names.append(parts.items.name)
        columns |= {role: f"{name} in {names[-1]}" for role, name in described.items() if role != "item"}
    for role, name in given(settings).items():
        if role not in columns and name != NONE:
            raise InputError(f"{names[0]} has no column {name!r}; check {flag(role)}")

    sessions, how = cut(plays, settings)
    del plays
    sessions = filtered(sessions, catalogue["item_id"], settings, drops)
    if sessions.held_out.all():
        drops.nothing_left(names[0])
    sessions = sessions.in_order()
    if not parts.held_out:
        sessions = hold_out_latest(sessions, dated, settings)
    dataset = _dataset(sessions, catalogue, drops)

    counts = np.bincount(sessions.items, minlength=len(catalogue))
    played, lengths = np.sort(counts[counts > 0]), sessions.lengths
    return dataset, Reading(
        source=names,
        synthetic=reader.synthetic,
        encodings=sorted(encodings - {"utf-8"}),
        layout=reader.columns.layout.name,
        columns={role: name for role, name in columns.items() if role != "synthetic"},
        cut=how,
        events=len(sessions.items),
        sessions=len(lengths),
        items=len(played),
        artists=pc.count_distinct(catalogue["artist_id"].filter(counts > 0)).as_py(),
        dated=dated,
        first_time=sessions.times.min(),
        last_time=sessions.times.max(),
        session_lengths=Lengths(
            min=lengths.min(), median=np.median(lengths), mean=lengths.mean(), max=lengths.max()
        ),
        gini=(2 * np.arange(1, len(played) + 1) - len(played) - 1) @ played / (len(played) * played.sum()),
        train=_size(dataset.train),
        test=_size(dataset.test),
        drops=drops.all,
    )


def _read(parts: Parts, settings: DataSettings, drops: Drops) -> tuple[PlayReader, list[str], set[str], int]:
    """The reader with every row in it, the tables' names and encodings, and the rows not held out."""
    reader, names, encodings, ends = None, [], set(), [0]
    for files in [parts.log, parts.held_out] if parts.held_out else [parts.log]:
        seen: dict[Hashable, str] = {}
        for table, columns in logs(files, settings, drops):
            reader = reader or PlayReader(columns, settings, drops)
            if (mark := reader.add(table, columns)) in seen:
                raise InputError(f"{table.name} repeats the plays of {seen[mark]}; give only one of them")
            seen[mark] = table.name
            names.append(table.name)
            encodings.add(table.encoding() or "utf-8")
        if reader is None or reader.rows == ends[-1]:
            drops.nothing_left(names[-1])
        ends.append(reader.rows)
    assert reader
    return reader, names, encodings, ends[1]


def _dataset(sessions: Sessions, catalogue: pa.Table, drops: Drops) -> Dataset:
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

    def real(part: Sessions) -> RealSessions:
        return RealSessions(
            part.ids, Ragged(offsets_of(part.lengths), numbers[part.items]), np.array(part.times)
        )

    return Dataset(Catalogue(catalogue.filter(known).combine_chunks()), real(train), real(test))


def _size(sessions: RealSessions) -> Size:
    items = sessions.plays.values
    return Size(events=len(items), sessions=len(sessions), items=int(np.count_nonzero(np.bincount(items))))
