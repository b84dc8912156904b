"""A database file for other DuckDB clients."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from recloop_analytics.collection import Collection
from recloop_schemas.errors import InputError, RecloopError


def export(collection: Collection, file: Path) -> None:
    """Write the log and every view to a new file, whole or not at all."""
    if file.exists() or file.is_symlink():
        raise InputError(f"{file} exists already; choose another name")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=file.parent, prefix=".recloop-") as scratch:
            with collection.database(unfinished := Path(scratch, "export.duckdb")) as database:
                database.make_all()
            unfinished.replace(file)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    except duckdb.Error as error:
        raise RecloopError(f"cannot write {file}: {error}") from None
