"""`--where`: a DuckDB expression over a file's own columns."""

import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.layouts.columns import listing
from recloop_ingest.layouts.dates import read_numbers
from recloop_ingest.layouts.known import columns_named
from recloop_ingest.layouts.labels import MISSING, clean
from recloop_ingest.layouts.times import Clock
from recloop_ingest.readers.table import Batch, Table, matches
from recloop_ingest.sql import select
from recloop_schemas.data.arrays import Flags
from recloop_schemas.errors import InputError

_BEYOND_THE_ROW = r'"class":"(WINDOW|SUBQUERY)"'


class Where:
    """Columns are found as the flags find them, so `event_type` is also `Event Type`."""

    def __init__(self, expression: str, table: Table, date_order: str | None) -> None:
        self._table, self._date_order, self.columns = table, date_order, list[int]()
        self._texts: set[int] = set()  # the columns in which a cell has been no number, flag or time
        parsed = select("json_serialize_sql(text)", text=pa.array([f"select ({expression}\n)"]))[0].as_py()
        tree = json.loads(parsed, object_hook=self._renamed)
        if tree["error"]:
            raise InputError(f"--where is not a DuckDB expression: {tree['error_message']}")
        node = tree["statements"][0]["node"]
        is_one = len(tree["statements"]) == len(node.get("select_list", "")) == 1
        # Rows are read in batches, so a window or a subquery would see only some of them.
        if not is_one or node["from_table"]["type"] != "EMPTY" or re.search(_BEYOND_THE_ROW, parsed):
            raise InputError("--where must be one expression that is true or false for each row by itself")
        statement = select("json_deserialize_sql(text)", text=pa.array([json.dumps(tree)]))[0].as_py()
        self._expression = statement.removeprefix("SELECT ")

    def holds(self, batch: Batch) -> Flags:
        """With columns as numbers, flags or times where all their cells are; failing that, as text."""
        import duckdb

        texts = {f"c{n}": clean(batch.cells[n]) for n in self.columns} or {"c": pa.array(batch.places)}
        typed, errors = {f"c{n}": self._typed(texts[f"c{n}"], n) for n in self.columns} or texts, []
        for cells in (typed, texts):
            try:
                if len(result := select(f"({self._expression})::boolean", **cells)) == len(batch.places):
                    return np.asarray(result.fill_null(False))
                errors.append("it must be true or false for each row")
            except duckdb.Error as error:
                errors.append(str(error).partition("\n")[0])
        fault = re.sub(r"\bc(\d+)\b", lambda found: self._table.header[int(found[1])], errors[0])
        columns = listing(self._table.header)
        raise InputError(f"--where fails on {self._table.name}: {fault}. Its columns are {columns}")

    def _renamed(self, node: dict[str, Any]) -> dict[str, Any]:
        name = ".".join(node["column_names"]) if node.get("class") == "COLUMN_REF" else None
        for n in columns_named(name, self._table.header)[:1] if name else []:
            self.columns += {n} - set(self.columns)
            node["column_names"] = [f"c{n}"]
        return node

    def _typed(self, cells: pa.Array, column: int) -> pa.Array:
        if column in self._texts:
            return cells
        known = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        if known.null_count == len(known):
            return pa.nulls(len(cells))
        if (typed := self._converted(known, self._table.header[column])) is None:
            self._texts.add(column)
        return cells if typed is None else typed

    def _converted(self, cells: pa.Array, name: str) -> pa.Array | None:
        if matches(cells.filter(pc.starts_with(cells, "0")), r"^0\d+$").any():  # 007 is no number.
            return None
        first = cells.drop_null()[:1]
        for kind in (pa.int64(), pa.float64(), pa.bool_(), pa.timestamp("us", "UTC"), pa.timestamp("us")):
            with suppress(pa.ArrowInvalid):
                first.cast(kind)  # A cast goes on to the end after a failure, and slowly.
                return cells.cast(kind).cast(pa.timestamp("us") if pa.types.is_timestamp(kind) else kind)
        if not np.isnan(read_numbers(cells.drop_null())).any():
            return pa.array(read_numbers(cells.fill_null("")), from_pandas=True)
        clock = Clock(None, self._date_order)
        if clock.add(cells.fill_null(""), lambda _: self._table.name).any():
            return None
        microseconds = np.rint(clock.finish(name).seconds * 1e6)
        return pa.array(microseconds, from_pandas=True).cast(pa.int64()).cast(pa.timestamp("us"))
