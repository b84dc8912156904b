"""Results of small views, kept under a run's `cache` folder. They save time, and are never the truth."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from recloop_analytics.definitions import definitions_hash
from recloop_analytics.snapshot import Snapshot
from recloop_schemas.files import atomic_write

CACHED_VIEWS = ("item_counts", "session_scores", "metrics", "listen_metrics")
"""Each may be made from those before it."""


class Origin(BaseModel):
    """What a result was computed from."""

    definitions: str
    steps: int
    log: str

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Origin":
        return cls(definitions=definitions_hash(), steps=len(snapshot.steps), log=snapshot.fingerprint())


@dataclass(frozen=True)
class Entry:
    origin: Origin
    data: bytes  # Parquet


def entry_files(run: Path, view: str) -> list[Path]:
    return sorted((run / "cache").glob(f"{view}-*.parquet"))


def read_entry(path: Path, view: str) -> Entry | None:
    """None if the file is damaged."""
    try:
        data = path.read_bytes()
        if path.name != _file_name(view, data):
            return None
        return Entry(Origin.model_validate_json(pq.read_metadata(io.BytesIO(data)).metadata[b"origin"]), data)
    except (OSError, ValueError, KeyError):
        return None


def lookup(snapshot: Snapshot, view: str) -> bytes | None:
    """The view as Parquet, if it was stored for exactly this log and these definitions."""
    entries = (read_entry(path, view) for path in entry_files(snapshot.folder.path, view))
    return next((entry.data for entry in entries if entry and entry.origin == Origin.of(snapshot)), None)


def store(snapshot: Snapshot, view: str, table: pa.Table) -> None:
    sink = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"origin": Origin.of(snapshot).model_dump_json()}), sink)
    path = snapshot.folder.path / "cache" / _file_name(view, sink.getvalue())
    with atomic_write(path) as file:
        file.write(sink.getvalue())
    for other in entry_files(snapshot.folder.path, view):
        if other != path:
            other.unlink(missing_ok=True)


def _file_name(view: str, data: bytes) -> str:
    """The checksum is in the name, so that one rename stores both."""
    return f"{view}-{hashlib.sha256(data).hexdigest()[:16]}.parquet"
