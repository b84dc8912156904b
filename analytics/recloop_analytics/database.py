"""DuckDB over one run or many."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import duckdb
import pyarrow as pa

from recloop_analytics import cache
from recloop_analytics.definitions import definitions, identifier, literal
from recloop_analytics.snapshot import SOURCES, Snapshot
from recloop_schemas.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

VIEWS = (
    *("items", "history", "seeds", "recommendations", "listens", "probes", "answers"),
    *("metrics", "listen_metrics", "exposure", "session_accuracy", "real_metrics"),
)
MACROS = {"probe_metrics": "(length)", "exposure_by": "(attribute)"}
"""With `VIEWS`, what users see. Each is the union of its namesakes in a schema for each run."""

_SILENT = ("CREATE", "DROP", "SET")
_LISTINGS = ("show", "pragma", "information_schema", "sqlite_master", "sqlite_schema")
_MISSING = re.compile(r"Table (?:Function )?with name (.*) does not exist")
"""Python gets DuckDB's errors only as text."""


@dataclass(frozen=True)
class Member:
    """A run, with the columns that tell its rows from those of the others."""

    snapshot: Snapshot
    columns: Mapping[str, object] = field(default_factory=dict)


def connect(file: Path | str = ":memory:", config: Mapping[str, Any] = {}) -> duckdb.DuckDBPyConnection:
    off = dict.fromkeys(("autoinstall_known_extensions", "python_enable_replacements"), False)
    connection = duckdb.connect(file, config=off | dict(config))
    # In a notebook that lacks ipywidgets the bar is off, and to set it at all is an error.
    if connection.sql("select current_setting('enable_progress_bar')").fetchall()[0][0]:
        connection.sql("set enable_progress_bar = false")
    return connection


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """As DuckDB spells it, for values that Python has no type for, such as an infinite date."""
    with connect() as connection:
        return connection.from_arrow(pa.table({"cell": column})).select("cell::text").to_arrow_table()[0]


class Database:
    """A view is made when DuckDB first misses it, so only the files that it reads are opened and checked.

    `tables` are further tables, each with the function that computes it. With a `file`, the log is
    copied into that database, which then needs no run folder. A `confined` one can read no other file.
    """

    def __init__(
        self,
        members: Sequence[Member],
        tables: Mapping[str, Callable[[], pa.Table]] | None = None,
        *,
        use_cache: bool = True,
        file: Path | None = None,
        confined: bool = False,
    ) -> None:
        self._members, self._tables, self._use_cache = members, tables or {}, use_cache
        self._copies = file is not None
        self._published: set[str] = set()
        self._made: dict[tuple[int, str], str] = {}
        self._scratch = TemporaryDirectory(prefix="recloop-")
        self._connection = connect(
            file or ":memory:",
            {
                "temp_directory": str(Path(self._scratch.name, "spill")),
                **({"storage_compatibility_version": "v1.0.0"} if file else {}),
            },
        )
        self._connection.sql("set perfect_ht_threshold = 24")
        self._connection.sql(definitions()["formulas"].template)
        if confined:
            folders = [
                self._scratch.name,
                *(str(member.snapshot.folder.path.resolve()) for member in members),
            ]
            allowed = ", ".join(literal(folder) for folder in folders if folder.isprintable())
            self._connection.sql(f"set allowed_directories = [{allowed}]; set enable_external_access = false")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._scratch.cleanup()

    @property
    def views(self) -> list[str]:
        return [*VIEWS, *self._tables]

    def frame(self, query: str) -> "pd.DataFrame":
        import pandas as pd

        table = self.table(query)
        columns = {number: _series(column) for number, column in enumerate(table.columns)}
        return pd.DataFrame(columns, copy=False).set_axis(table.column_names, axis="columns")

    def table(self, query: str) -> pa.Table:
        with self.rows(query) as reader:
            return reader.read_all()

    def select(self, query: str) -> pa.Table:
        """`table`, for a query that comes from a file and may only read."""
        try:
            kinds = [statement.type.name for statement in self._connection.extract_statements(query)]
        except duckdb.Error as error:
            raise InputError(self._explain(error)) from None
        if kinds != ["SELECT"]:
            raise InputError("it must be a single select")
        return self.table(query)

    @contextmanager
    def rows(self, query: str) -> Iterator[pa.RecordBatchReader]:
        """The result of the query's last statement, in batches. A mistake in the query is an `InputError`."""
        try:
            result, silent = None, True
            for statement in self._connection.extract_statements(query):
                result = self._run(statement.query)
                silent = statement.type.name in _SILENT
            with (
                pa.table({}).to_reader()
                if silent or result is None
                else result.to_arrow_reader(1 << 16) as reader
            ):
                yield reader
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise  # DuckDB's errors reach an Arrow reader as an OSError with no number.
            raise InputError(self._explain(error)) from None

    def make_all(self) -> None:
        for name in (*self.views, *MACROS):
            self._publish(name)

    def _run(self, statement: str) -> duckdb.DuckDBPyRelation | None:
        if _lists_views(statement):
            self.make_all()
        while True:
            try:
                return self._connection.sql(statement)
            except duckdb.CatalogException as error:
                missing = _MISSING.search(str(error))
                if not (missing and self._publish(missing[1].lower())):
                    raise

    def _publish(self, name: str) -> bool:
        """Make one of the users' views. False if there is none of that name, or it is there already."""
        if name in self._published or name not in (*self.views, *MACROS, *cache.CACHED_VIEWS):
            return False
        if name in self._tables:
            self._connection.from_arrow(self._tables[name]()).create(name)
        else:
            parameters, parts = MACROS.get(name, ""), []
            for number, member in enumerate(self._members, 1):
                self._connection.sql(f"create schema if not exists run_{number}")
                columns = "".join(f"{literal(v)} as {identifier(k)}, " for k, v in member.columns.items())
                parts.append(f"select {columns}* from {self._make(number, name)}{parameters}")
            head = f"macro {name}{parameters} as table" if parameters else f"view {name} as"
            self._connection.sql(f"create {head} {' union all '.join(parts)}")
        self._published.add(name)
        return True

    def _make(self, number: int, name: str) -> str:
        """Make one run's own view, after those that it reads, and give the name to read it by."""
        if (number, name) in self._made:
            return self._made[number, name]
        full_name, snapshot = f"run_{number}.{name}", self._members[number - 1].snapshot
        link = Path(self._scratch.name, f"run_{number}")
        if name in SOURCES:
            # DuckDB reads patterns into a path and takes only UTF-8. Through a link, any name works.
            if not link.is_symlink():
                link.symlink_to(snapshot.folder.path.absolute())
            kind, query = "table" if self._copies else "view", snapshot.source(name, link, self._connection)
            self._connection.sql(f"create {kind} {full_name} as {query}")
        elif self._use_cache and name in cache.CACHED_VIEWS and (data := cache.lookup(snapshot, name)):
            (copy := link.with_suffix(f".{name}")).write_bytes(data)
            query = f"from read_parquet({literal(glob.escape(str(copy)))}, hive_partitioning = false)"
            self._connection.sql(f"create table {full_name} as {query}")
        else:
            definition, known = definitions()[name], snapshot.constants() | {name: full_name}
            views = {
                view: self._make(number, view) for view in definition.get_identifiers() if view not in known
            }
            self._connection.sql(definition.substitute(known | views))
            if self._copies and name in cache.CACHED_VIEWS:
                self._connection.sql(f"create table {full_name}_computed as from {full_name}")
                full_name += "_computed"
        self._made[number, name] = full_name
        return full_name

    def _explain(self, error: Exception) -> str:
        message = " ".join(str(error).partition("\n\nLINE ")[0].split())
        if (missing := _MISSING.search(message)) and "Function" not in missing[0]:
            return f"there is no view {missing[1]}; the views are {', '.join(self.views)}"
        return message


def _series(column: pa.ChunkedArray) -> "pd.Series":
    import pandas as pd

    try:
        if pa.types.is_decimal(column.type):  # DuckDB adds integers in 128 bits.
            column = column.cast(pa.float64() if column.type.scale else pa.int64())
        return pd.Series(column.to_pandas(maps_as_pydicts="lossy"), copy=False)
    except (pa.ArrowException, ValueError):
        if pa.types.is_decimal(column.type):
            return pd.Series([None if n is None else int(n) for n in column.to_pylist()], dtype=object)
        return pd.Series((column if pa.types.is_union(column.type) else as_text(column)).to_pylist())


def _lists_views(statement: str) -> bool:
    """Such a statement misses no view, and yet must see them all."""
    text, tokens = statement.encode(), duckdb.tokenize(statement)
    ends = [start for start, _ in tokens[1:]] + [len(text)]
    words = [
        text[start:end].decode().strip().strip('"').lower()
        for (start, _), end in zip(tokens, ends, strict=False)
    ]
    return words in (["describe"], ["describe", ";"]) or any(
        word in _LISTINGS or word.startswith(("duckdb_", "pg_")) for word in words
    )
