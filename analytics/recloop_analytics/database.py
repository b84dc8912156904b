"""DuckDB over one run or many."""

import glob
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import duckdb
import pyarrow as pa

from recloop_analytics import cache
from recloop_analytics.definitions import definitions, identifier, literal
from recloop_analytics.snapshot import SOURCES, Snapshot
from recloop_schemas.errors import InputError

PUBLIC = (
    *("items", "history", "seeds", "recommendations", "listens", "probes", "answers"),
    *("metrics", "probe_metrics"),
)
"""The views and table macros that users see. The rest lie in a schema for each run."""

_READS = re.compile(r"\b(from|join)\s+(\w+)")
_LISTS_VIEWS = re.compile(r"\b(show|pragma|information_schema|pg_\w+|duckdb_\w+|sqlite_\w+|query\w*)\b", re.I)


@dataclass(frozen=True)
class Member:
    """A run, with the columns that tell its rows from those of the others."""

    snapshot: Snapshot
    columns: Mapping[str, object] = field(default_factory=dict)


class Database:
    """A view is made when a query first names it, so only the files that it reads are opened and checked.

    `tables` are further tables, by name, each with the function that computes it. With a `file`, the log
    is copied into that database, which then needs no run folder.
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
        self.connection = duckdb.connect(
            file or ":memory:",
            config={
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(Path(self._scratch.name, "spill")),
                **({"storage_compatibility_version": "v1.0.0"} if file else {}),
            },
        )
        self.connection.sql("set enable_progress_bar = false")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
        self._scratch.cleanup()

    @property
    def names(self) -> list[str]:
        return [*PUBLIC, *self._tables]

    def table(self, query: str) -> pa.Table:
        """The result of the query's last statement. A mistake in it is an `InputError`."""
        try:
            self.prepare(" ".join(self.names) if _LISTS_VIEWS.search(query) else query)
            result = self.connection.sql(query)
            return pa.table({}) if result is None else result.to_arrow_table()
        except duckdb.Error as error:
            raise InputError(str(error)) from None

    def prepare(self, query: str) -> None:
        """Make whatever the query names."""
        for name in dict.fromkeys(re.findall(r"\w+", query.lower())):
            if name in self._made:
                continue
            if name in self._tables:
                self.connection.from_arrow(self._tables[name]()).create(name)
            elif name in PUBLIC:
                self._publish(name)
            else:
                self._make_formulas(name + "(")
            self._made.add(name)

    def _publish(self, name: str) -> None:
        parameters, parts = definitions()[name].parameters, []
        for number, member in enumerate(self._members, 1):
            columns = "".join(f"{literal(v)} as {identifier(k)}, " for k, v in member.columns.items())
            parts.append(f"select {columns}* from {self._make(number, name)}{parameters}")
        self._create(name, parameters, " union all ".join(parts))

    def _make(self, number: int, name: str) -> str:
        """Make one run's own view in its schema, after those that it reads, and give its full name."""
        full_name, snapshot = f"run_{number}.{name}", self._members[number - 1].snapshot
        if full_name in self._made:
            return full_name
        self.connection.sql(f"create schema if not exists run_{number}")
        link = Path(self._scratch.name, f"run_{number}")
        if name == "setup":
            self._create(full_name, "", snapshot.setup())
        elif name in SOURCES:
            # DuckDB reads patterns into a path and takes only UTF-8. Through a link, any folder's name works.
            if not link.is_symlink():
                link.symlink_to(snapshot.folder.path.absolute())
            self._create(full_name, "", snapshot.source(name, link, self.connection), stored=self._copies)
        elif self._use_cache and name in cache.CACHED_VIEWS and (data := cache.lookup(snapshot, name)):
            (copy := link.with_suffix(f".{name}")).write_bytes(data)
            query = f"from read_parquet({literal(glob.escape(str(copy)))}, hive_partitioning = false)"
            self._create(full_name, "", query, stored=True)
        else:
            definition = definitions()[name]
            self._make_formulas(definition.body)

            def qualified(read: re.Match[str]) -> str:
                known = read[2] in ("setup", *SOURCES, *definitions())
                return f"{read[1]} {self._make(number, read[2])}" if known else read[0]

            stored = self._copies and name in cache.CACHED_VIEWS
            self._create(full_name, definition.parameters, _READS.sub(qualified, definition.body), stored)
        self._made.add(full_name)
        return full_name

    def _make_formulas(self, text: str) -> None:
        for name, formula in definitions().items():
            if formula.is_formula and f"{name}(" in text:
                self.connection.sql(f"create macro if not exists {name}{formula.parameters} as {formula.body}")

    def _create(self, name: str, parameters: str, query: str, stored: bool = False) -> None:
        kind = "macro" if parameters else "table" if stored else "view"
        self.connection.sql(f"create {kind} {name}{parameters} as {'table ' * bool(parameters)}{query}")
