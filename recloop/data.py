"""See how a log is read, or make a synthetic one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from recloop_ingest.load import Source, load
from recloop_schemas.options import flatten, parse
from recloop_schemas.reading import DataSettings

if TYPE_CHECKING:
    import pandas as pd


def inspect(
    data: Source, test: "Source | None" = None, *, items: "Source | None" = None, **settings: Any
) -> "pd.DataFrame":
    """How `data` is read, as one row with the fields of `recloop inspect --json`.

    Keywords are the `data.*` settings, such as `user_column="callsign"`.
    """
    import pandas as pd

    _, reading = load(data, test, parse(DataSettings, settings, "data."), items=items)
    return pd.DataFrame([flatten(reading.model_dump())])


def generate(
    out: str | os.PathLike[str] | None = None,
    *,
    sessions: int | None = None,
    items: int | None = None,
    artists: int | None = None,
    shape: str | None = None,
    scale: float = 1.0,
    seed: int = 0,
    item_table: str | os.PathLike[str] | None = None,
) -> "pd.DataFrame":
    """A synthetic log, also saved to `out` if that is given. No file is ever overwritten.

    `shape` is "nowplaying" or "30music". `item_table` is where to save the titles, artist names and genres.
    """
    from recloop_ingest import synthetic
    from recloop_ingest.saving import check_new, save

    paths = [Path(path) for path in (out, item_table) if path is not None]
    check_new(paths)
    made = synthetic.Synthetic(sessions, items, artists, shape, scale, seed)
    log = made.log()
    if out is not None:
        save(log, Path(out))
    if item_table is not None:
        save(made.item_table(), Path(item_table))
    return log


@contextmanager
def synthetic_files(**size: Any) -> Iterator[tuple[Path, Path]]:
    """A log from `generate` and its item table, as temporary files."""
    with TemporaryDirectory() as scratch:
        plays, items = Path(scratch, "synthetic.tsv"), Path(scratch, "synthetic-items.tsv")
        generate(plays, **size, item_table=items)
        yield plays, items
