"""DuckDB over one run or many."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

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
    *("metrics", "listen_metrics", "exposure"),
)
MACROS = ("probe_metrics", "exposure_by")
"""With `VIEWS`, what users see. Each is the union of its namesakes in a schema for each run."""

_SILENT = ("CREATE", "DROP", "SET")
_READS = re.compile(r"\b(from|join)\s+(\w+)")
_LISTS_VIEWS = re.compile(r"\b(show|pragma|information_schema|duckdb_\w+|sqlite_master)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    """A run, with the columns that tell its rows from those of the others."""

    snapshot: Snapshot
    columns: Mapping[str, object] = field(default_factory=dict)


class Database:
    """A view is made when a query first names it, so only the files that it reads are opened and checked.

    `tables` are further tables, each with the function that computes it. With a `file`, the log is
    copied into that database, which then needs no run folder.
    """

    def __init__(
        self,
        members: Sequence[Member],
        tables: Mapping[str, Callable[[], pa.Table]] | None = None,
        *,
        use_cache: bool = True,
        file: Path | None = None,
    ) -> None:
        self._members, self._tables, self._use_cache = members, tables or {}, use_cache
        self._copies = file is not None
        self._made: set[str] = set()
        self._scratch = TemporaryDirectory(prefix="recloop-")
        self._connection = duckdb.connect(
            file or ":memory:",
            config={
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(Path(self._scratch.name, "spill")),
                **({"storage_compatibility_version": "v1.0.0"} if file else {}),
            },
        )
        self._connection.sql("set enable_progress_bar = false; set perfect_ht_threshold = 24")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._scratch.cleanup()

    @property
    def views(self) -> list[str]:
        return [*VIEWS, *self._tables]

    def frame(self, query: str) -> "pd.DataFrame":
        table = self.table(query)
        # DuckDB adds integers in 128 bits, which pandas would hold as `Decimal` objects.
        for number, column in enumerate(table.columns):
            if pa.types.is_decimal(column.type):
                plain = pa.float64() if column.type.scale else pa.int64()
                table = table.set_column(number, table.column_names[number], column.cast(plain))
        frame: pd.DataFrame = table.to_pandas(maps_as_pydicts="lossy")
        return frame

    def table(self, query: str) -> pa.Table:
        with self.rows(query) as reader:
            return reader.read_all()

    @contextmanager
    def rows(self, query: str) -> Iterator[pa.RecordBatchReader]:
        """The result of the query's last statement, in batches. A mistake in the query is an `InputError`."""
        try:
            self.make_all() if _LISTS_VIEWS.search(query) else self._make_named(query)
            result = self._connection.sql(query)
            silent = result is None or self._connection.extract_statements(query)[-1].type.name in _SILENT
            with pa.table({}).to_reader() if silent else result.to_arrow_reader(1 << 16) as reader:
                yield reader
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise  # DuckDB's errors reach an Arrow reader as an OSError with no number.
            raise InputError(self._explain(error)) from None

    def make_all(self) -> None:
        self._make_named(" ".join([*self.views, *MACROS]))

    def _make_named(self, query: str) -> None:
        words = re.findall(r"\w+", query.lower())
        self._make_formulas(words)
        for name in (*self.views, *MACROS):
            if name in words and name not in self._made:
                if name in self._tables:
                    self._connection.from_arrow(self._tables[name]()).create(name)
                else:
                    self._publish(name)
                self._made.add(name)

    def _publish(self, name: str) -> None:
        parameters, parts = definitions()[name].parameters, []
        for number, member in enumerate(self._members, 1):
            columns = "".join(f"{literal(v)} as {identifier(k)}, " for k, v in member.columns.items())
            parts.append(f"select {columns}* from {self._make(number, name)}{parameters}")
        self._create(name, " union all ".join(parts), parameters)

    def _make(self, number: int, name: str) -> str:
        """Make one run's own view, after those that it reads, and give its full name."""
        full_name, snapshot = f"run_{number}.{name}", self._members[number - 1].snapshot
        if full_name in self._made:
            return full_name
        self._connection.sql(f"create schema if not exists run_{number}")
        link = Path(self._scratch.name, f"run_{number}")
        if name in SOURCES:
            # DuckDB reads patterns into a path and takes only UTF-8. Through a link, any name works.
            if not link.is_symlink():
                link.symlink_to(snapshot.folder.path.absolute())
            self._create(full_name, snapshot.source(name, link, self._connection), stored=self._copies)
        elif self._use_cache and name in cache.CACHED_VIEWS and (data := cache.lookup(snapshot, name)):
            (copy := link.with_suffix(f".{name}")).write_bytes(data)
            query = f"from read_parquet({literal(glob.escape(str(copy)))}, hive_partitioning = false)"
            self._create(full_name, query, stored=True)
        else:

            def qualified(read: re.Match[str]) -> str:
                known = read[2] in SOURCES or read[2] in definitions()
                return f"{read[1]} {self._make(number, read[2])}" if known else read[0]

            definition = definitions()[name]
            query = Template(_READS.sub(qualified, definition.body)).substitute(snapshot.constants())
            self._make_formulas(re.findall(r"\w+", query))
            self._create(full_name, query, definition.parameters, self._copies and name in cache.CACHED_VIEWS)
        self._made.add(full_name)
        return full_name

    def _make_formulas(self, words: list[str]) -> None:
        for name, formula in definitions().items():
            if formula.is_formula and name in words and name not in self._made:
                self._connection.sql(f"create macro {name}{formula.parameters} as {formula.body}")
                self._made.add(name)

    def _create(self, name: str, query: str, parameters: str = "", stored: bool = False) -> None:
        kind = "macro" if parameters else "table" if stored else "view"
        self._connection.sql(f"create {kind} {name}{parameters} as {'table ' * bool(parameters)}{query}")

    def _explain(self, error: Exception) -> str:
        message = " ".join(str(error).partition("\n\nLINE ")[0].split())
        if missing := re.search(r"Table with name (.*) does not exist", message):
            return f"there is no view {missing[1]}; the views are {', '.join(self.views)}"
        return message
