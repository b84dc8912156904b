"""Users' files to a dataset, with an account of how they were read."""

import numpy as np

from recloop_ingest.drops import Drops
from recloop_ingest.layouts.columns import NONE, attribute_roles, flag, given
from recloop_ingest.layouts.dates import DAY
from recloop_ingest.layouts.items import describe
from recloop_ingest.layouts.plays import PlayReader
from recloop_ingest.sessions.cutting import cut, filtered, hold_out_latest
from recloop_ingest.sessions.dataset import as_dataset, statistics
from recloop_ingest.sessions.order import in_listening_order, repeats
from recloop_ingest.sessions.warnings import dominance, guessed, leaks, mismatches
from recloop_ingest.sources import Parts, Source, gather, logs, opened
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.data.ingest_report import FirstRow, IngestReport
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

__all__ = ["Source", "load"]

FIRST_ROWS = 5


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

    # Tables to plays
    reader, tables, first_held_out = _read(parts, settings, drops)
    plays, owners, catalogue, dated = reader.finish()
    columns, name, unlisted = reader.columns, tables[0][0], np.zeros(len(catalogue), bool)
    roles = {role: own for role, own in columns.names.items() if role not in ("synthetic", "visitor")}
    if parts.items:
        with opened(parts.items, settings, ["1"]) as (table, *_):
            catalogue, described, unlisted = describe(catalogue, table, settings, drops)
        tables.append((table.name, table.encoding()))
        roles |= {role: f"{own} in {table.name}" for role, own in described.items() if role != "item"}
    for role, own in given(settings).items():
        if role not in roles and own != NONE:
            raise InputError(f"{name} has no column {own!r}; check {flag(role)}")
    for role, own in attribute_roles(settings).items():
        if role not in roles:
            raise InputError(f"{name} has no column {own!r}; check --attributes")
    if not (plays.row < first_held_out).any():
        drops.nothing_left(name)
    first_rows = [
        FirstRow(place=reader.place(row), owner=str(owners.ids[owner]), time=time, **item)
        for row, owner, time, item in zip(
            plays.row,
            plays.owner,
            plays.time,
            catalogue.take(plays.item[:FIRST_ROWS]).to_pylist(),
            strict=False,
        )
    ]

    # Plays to a dataset
    plays = in_listening_order(plays, reader.ends, first_held_out)
    across, within = repeats(plays, reader.ends, first_held_out)
    # One person does not start a track twice in a minute, but may well play it twice in a day.
    exact = columns.alone and dated and plays.time % DAY != 0
    merged = within & (columns.layout.repeats or columns.layout.personal or exact)
    drops.add_flagged("plays that stand in an earlier file too", across, lambda n: reader.place(plays.row[n]))
    drops.add_flagged("rows that repeat a play", merged, lambda n: reader.place(plays.row[n]))
    plays = plays.take(~(across | merged)) if (across | merged).any() else plays
    warnings = list(leaks(plays, first_held_out)) if parts.held_out and "time" in roles else []
    sessions, how = cut(plays, owners, columns, dated, first_held_out, settings)
    sessions = filtered(sessions, catalogue["item_id"], settings, drops)
    if sessions.held_out.all():
        drops.nothing_left(name)
    sessions = sessions.in_order()
    sessions = sessions if parts.held_out else hold_out_latest(sessions, dated, settings)
    dataset = as_dataset(sessions, catalogue, drops)
    warnings += [*dominance(sessions), *mismatches(sessions, catalogue, unlisted, parts)]
    encodings = sorted({encoding or "utf-8" for _, encoding in tables} - {"utf-8", "utf-8-sig"})
    warnings += [] if settings.encoding else guessed(encodings, catalogue)
    return dataset, IngestReport(
        source=[own for own, _ in tables],
        synthetic=reader.synthetic,
        layout=columns.layout.name,
        encodings=encodings,
        columns=roles,
        where=settings.where,
        cut=how,
        dated=dated,
        **statistics(sessions, catalogue),
        repeats=int(np.count_nonzero(within & ~merged)),
        train=dataset.train.size,
        test=dataset.test.size,
        drops=drops.all,
        first_rows=first_rows,
        warnings=warnings,
    )


def _read(
    parts: Parts, settings: DataSettings, drops: Drops
) -> tuple[PlayReader, list[tuple[str, str | None]], int]:
    """The reader with every row in it, each table's name and encoding, and the first held-out row."""
    reader, tables, ends = None, [], [0]
    for files in [parts.log, parts.held_out][: 1 + bool(parts.held_out)]:
        for table, columns in logs(files, settings, drops):
            reader = reader or PlayReader(columns, settings, drops)
            reader.add(table, columns)
            tables.append((table.name, table.encoding()))
        if reader is None or reader.ends[-1] == ends[-1]:
            drops.nothing_left(tables[-1][0])
        ends.append(reader.ends[-1])
    assert reader
    return reader, tables, ends[1]
