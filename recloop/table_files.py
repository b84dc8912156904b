"""Write a generated table in the format that the file's name asks for."""

import gzip
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from recloop_schemas.errors import InputError
from recloop_schemas.files import atomic_write

_DELIMITERS = {"": "\t", ".tsv": "\t", ".txt": "\t", ".item": "\t", ".csv": ","}


def check_new(paths: Sequence[Path]) -> None:
    """Refuse, before any work, what `save` could not write or would overwrite."""
    for number, path in enumerate(paths):
        if path.exists() or path.resolve() in [other.resolve() for other in paths[:number]]:
            raise InputError(f"{path} is already taken; choose another name or remove it")
        if path.suffix != ".parquet" and _delimiter(path) is None:
            raise InputError(f"{path}: end the name in .tsv, .csv, either with .gz, or .parquet")


def save(frame: pd.DataFrame, path: Path) -> None:
    """The file appears whole or not at all. No cell may hold a delimiter or a quote."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with atomic_write(path) as file:
        if path.suffix == ".parquet":
            pyarrow.parquet.write_table(table, file)
            return
        plain = pyarrow.csv.WriteOptions(
            delimiter=_delimiter(path), quoting_style="none", quoting_header="none"
        )
        with gzip.GzipFile("", "wb", 3, file, mtime=0) if path.suffix == ".gz" else nullcontext(file) as sink:
            pyarrow.csv.write_csv(table, sink, plain)


def _delimiter(path: Path) -> str | None:
    return _DELIMITERS.get(Path(path.name.removesuffix(".gz")).suffix)
