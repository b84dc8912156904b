"""What the user pointed at, sorted into logs, held-out logs and an item table."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Final, TypeAlias, Union

from recloop_ingest.drops import Drops
from recloop_ingest.layouts.columns import NONE, Columns, given, log_columns
from recloop_ingest.readers.files import File, Stream, files_at
from recloop_ingest.readers.formats import tables_in
from recloop_ingest.readers.table import EmptyError, NotALogError, Table
from recloop_ingest.readers.typed import frame_table
from recloop_schemas.errors import InputError
from recloop_schemas.files import PathLike
from recloop_schemas.settings.data import DataSettings

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = Union[PathLike, Sequence[PathLike], "pd.DataFrame"]
"""A file, a folder, several of them, or a DataFrame."""
_Part: TypeAlias = File | Table

_ITEM_TABLE: Final = re.compile(r"\.item$|(^|/)(tracks\.idomaar|artist_item_mapping\.parquet)$")
_OTHER_EVENTS: Final = re.compile(r"(^|[-_./])(purchases?|buys|orders|carts?|(un)?(dis)?likes)\.\w+$")
_TRAINING: Final = re.compile(r"(.*)(train(_full)?|clicks)")
_NOTES: Final = re.compile(r"readme|licen[cs]e|\.(md|pdf)$")
_SESSION_REC: Final = re.compile(r"_train_(tr|valid)(?:\.\d+)?\.txt$")
_PASSED_OVER: Final = "files that are not part of the log"


@dataclass(frozen=True)
class Parts:
    log: list[_Part]
    held_out: list[_Part]
    items: _Part | None


def gather(data: Source, test: Source | None, items: Source | None, drops: Drops) -> Parts:
    found = _parts(data)
    files = [part for part in found if isinstance(part, File)] if len(found) > 1 else []
    beside: list[_Part] = [file for file in files if _ITEM_TABLE.search(file.plain_name)]
    own_test, copies = _tests_and_extras([file for file in files if not file.named])
    for file in copies + (own_test if test is not None else []):
        drops.add(_PASSED_OVER, 1, file.name)
    tables = _parts(items) if items is not None else beside or _item_table_beside(data)
    if len(tables) > 1:
        raise InputError(f"{tables[0].name} and {tables[1].name} are both item tables; name one with --items")
    log = [part for part in found if part not in (*beside, *own_test, *copies)]
    return Parts(log, own_test if test is None else _parts(test), next(iter(tables), None))


@contextmanager
def opened(part: _Part, settings: DataSettings, numbers: Sequence[str] = ()) -> Iterator[list[Table]]:
    """`numbers` are those of an item table's columns. They let it have no header."""
    if isinstance(part, Table):
        yield [part]
    else:
        named = [name for name in given(settings).values() if name != NONE]
        with closing(Stream(part, settings.encoding)) as stream:
            yield tables_in(stream, [n for n in named if not (numbers and n.isdecimal())] or numbers)


def logs(parts: list[_Part], settings: DataSettings, drops: Drops) -> Iterator[tuple[Table, Columns]]:
    """The tables that hold plays. Other files of a folder are counted and passed over."""
    families: set[str] = set()
    others: list[tuple[str, NotALogError]] = []
    for part in parts:
        try:
            with opened(part, settings) as tables:
                yield from _with_plays(tables, settings, drops)
            families.add(_family(part.name))
        except NotALogError as error:
            if isinstance(part, Table) or part.named:
                raise
            others.append((part.name, error))
    if not families:
        raise InputError(f"found no log: {others[0][1]}" if others else "found no log of plays")
    for name, reason in others:
        # A part-2 that is unlike part-1 is a fault, not a README.
        if _family(name) in families and not isinstance(reason, EmptyError):
            raise reason
        drops.add(_PASSED_OVER, 1, name)


def _tests_and_extras(files: list[File]) -> tuple[list[_Part], list[_Part]]:
    """A folder's test files, and those to pass over: purchases, likes and session-rec's copies."""
    names = {file.plain_name for file in files}
    if len(full := [name for name in names if re.search(r"_train_full(\.\d+)?\.txt$", name)]) > 1:
        raise InputError("the folder holds several session-rec logs; name one, and its test file with --test")

    twins = {twin for name in names if (twin := re.sub(_TRAINING, r"\1test", name)) != name}
    extras = [file for file in files if _OTHER_EVENTS.search(file.plain_name)]
    if all(_NOTES.search(file.plain_name) for file in files if file not in extras):
        extras = []  # They are all there is.
    extras += [file for file in files if full and _SESSION_REC.search(file.plain_name)]
    return [file for file in files if file.plain_name in twins], [*extras]


def _with_plays(tables: list[Table], settings: DataSettings, drops: Drops) -> list[tuple[Table, Columns]]:
    found, reasons = [], {}
    for table in tables:
        try:
            found.append((table, log_columns(table, settings)))
        except NotALogError as error:
            reasons[table.name] = error
    if not found:
        raise reasons[tables[0].name]
    drops.add("sheets that are not part of the log", len(reasons), next(iter(reasons), ""))
    return found


def _parts(source: Source) -> list[_Part]:
    if hasattr(source, "iloc"):
        return [frame_table(source)]  # type: ignore[arg-type]
    return [file for path in _paths(source) for file in files_at(path)]


def _paths(source: Source) -> list[Path]:
    paths = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    if not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in paths):
        raise InputError("a log is a path, a list of paths or a pandas DataFrame")
    return [Path(path) for path in paths]  # type: ignore[arg-type]


def _item_table_beside(data: Source) -> list[_Part]:
    """Where RecBole, 30Music and Yambda keep theirs."""
    for path in [] if hasattr(data, "iloc") else _paths(data)[:1]:
        names = [f"{path.name.rpartition('.inter')[0]}.item"] if ".inter" in path.name else []
        names += ["tracks.idomaar", "../entities/tracks.idomaar"] if ".idomaar" in path.name else []
        names += [f"{up}artist_item_mapping.parquet" for up in ("", "../../")] * (path.suffix == ".parquet")
        for beside in (path.parent / f"{name}{packed}" for name in names for packed in ("", ".gz")):
            if beside.is_file():
                return [*files_at(beside)]
    return []


def _family(name: str) -> str:
    return re.sub(r"\d+", "", name)
