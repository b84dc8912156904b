"""A run's metrics, and their cache."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from recloop_analytics import cache
from recloop_analytics.database import Database, Member, connect
from recloop_analytics.definitions import definitions, definitions_hash
from recloop_analytics.snapshot import Snapshot
from recloop_schemas.errors import DamagedLogError
from recloop_streams.folder import RunFolder


def read_metrics(folder: RunFolder) -> pa.Table:
    """The `metrics` view: a row for each finished iteration."""
    return _read(Snapshot.of(folder), "metrics", use_cache=True)


def cache_metrics(folder: RunFolder, last: str = "metrics") -> None:
    """Store the cached views up to `last`. Only the folder's writer may call this."""
    snapshot = Snapshot.of(folder)
    for view in cache.CACHED_VIEWS[: cache.CACHED_VIEWS.index(last) + 1]:
        if not cache.lookup(snapshot, view):
            cache.store(snapshot, view, _read(snapshot, view, use_cache=True))


def check_metrics(folder: RunFolder) -> None:
    """Raise `DamagedLogError` unless each cached result follows from the log. A missing cache is no fault."""
    now = Snapshot.of(folder)
    for view in cache.CACHED_VIEWS:
        for path in cache.entry_files(folder.path, view):
            if fault := _fault(cache.read_entry(path, view), view, now):
                raise DamagedLogError(f"{path} {fault}; it is only a cache, and can be deleted")


def _fault(entry: cache.Entry | None, view: str, now: Snapshot) -> str | None:
    if entry is None:
        return "has been changed or cut short"
    if entry.origin.definitions != definitions_hash():
        return None  # Another version of recloop wrote it, and this one never shows it.
    then = replace(now, steps=now.steps[: entry.origin.steps])
    if entry.origin != cache.Origin.of(then):
        return "was not computed from this log"
    tables = pq.ParquetFile(pa.BufferReader(entry.data)).read(), _read(then, view, use_cache=False)
    if tables[0].equals(tables[1]):
        return None
    cached, computed = (table.to_pylist() for table in tables)
    if len(cached) != len(computed):
        return f"has {len(cached)} rows where the log has {len(computed)}"
    for kept, row in zip(cached, computed, strict=True):
        for name, value in row.items():
            if kept.get(name) != value:
                return f"gives {name} of iteration {row['iteration']} as {kept.get(name)}, the log as {value}"
    return None


def _read(snapshot: Snapshot, view: str, use_cache: bool) -> pa.Table:
    with Database([Member(snapshot)], use_cache=use_cache) as database:
        return database.table(f"from {view}")


def accuracy_of(answers: pa.Table, plays: pa.Table, length: int) -> dict[str, float]:
    """The accuracy metrics of one test that is in no log, from tables like those of the log's events."""
    names = {
        "log_answers": "answers",
        "log_test_plays": "plays",
        "accuracy_length": length,
        "recall_counts": "'distinct'",
    }
    views = ("session_scores", "accuracy_by", "accuracy")
    with connect() as connection:
        connection.from_arrow(answers).select("*, 0 as number").create_view("answers")
        connection.from_arrow(plays).create_view("plays")
        for view in ("formulas", *views):
            connection.sql(definitions()[view].substitute(names | dict(zip(views, views, strict=True))))
        return dict(connection.sql("from accuracy").to_arrow_table().to_pylist()[0])
