"""Make a synthetic log."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from recloop_schemas.files import PathLike

if TYPE_CHECKING:
    import pandas as pd


def generate(
    out: PathLike | None = None,
    *,
    sessions: int | None = None,
    items: int | None = None,
    artists: int | None = None,
    shape: str | None = None,
    scale: float = 1.0,
    seed: int = 0,
    users: int | None = None,
    releases: float | None = None,
    item_table: PathLike | None = None,
) -> "pd.DataFrame":
    """A synthetic log, also saved to `out` if that is given. No file is ever overwritten.

    The columns are `SessionId`, `UserId`, `ItemId`, `ArtistId`, `Time` and `Synthetic`.
    `shape` is "nowplaying" or "30music". `releases` is the share of the items that come out during the log.
    `item_table` is where to save the titles, artist names, genres and release dates.
    """
    from recloop.configure import given
    from recloop.table_files import check_new, save
    from recloop_ingest import synthetic

    paths = [Path(path) for path in (out, item_table) if path is not None]
    check_new(paths)
    made = synthetic.Synthetic(
        sessions, items, artists, shape, scale, seed, **given(users=users, releases=releases)
    )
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
