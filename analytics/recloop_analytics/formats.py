"""A query's result as text. Whatever a cell holds stays text in the program that reads it."""

import csv
import json
import math
import re
import shutil
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any, TextIO

import pyarrow as pa
from tabulate import tabulate

from recloop_analytics.database import as_text
from recloop_analytics.latex import result_table
from recloop_schemas.text import printable

TABLE_ROWS = 1000

_FORMULA = re.compile(r"(?!-[\d.]+\Z)(?:[\t\r]|\s*[=+\-@])")


def write_table(result: pa.RecordBatchReader, out: TextIO) -> None:
    """Aligned columns of the first `TABLE_ROWS` rows. A terminal too narrow for them gets them in groups."""
    rows = list(islice(_rows(result), TABLE_ROWS + 1))

    def laid_out(columns: list[int]) -> str:
        fields = [result.schema[n] for n in columns]
        return tabulate(
            [[_short(row[n]) for n in columns] for row in rows[:TABLE_ROWS]],
            [printable(field.name) for field in fields],
            colalign=["right" if _is_number(field) else "left" for field in fields] if rows else None,
            disable_numparse=True,
            preserve_whitespace=True,
        )

    groups = [list(range(len(result.schema)))]
    if out.isatty():
        widths, groups = [len(laid_out([n]).splitlines()[1]) + 2 for n in groups[0]], [[0]]
        for n in range(1, len(widths)):
            if (
                len(groups[-1]) > 1
                and sum(widths[c] for c in (*groups[-1], n)) - 2 > shutil.get_terminal_size().columns
            ):
                groups.append([0])
            groups[-1].append(n)
    out.write("\n\n".join(map(laid_out, groups)) + "\n")
    if len(rows) > TABLE_ROWS:
        out.write(f"... the first {TABLE_ROWS:,} rows; --format csv or json gives all\n")


def write_csv(result: pa.RecordBatchReader, out: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    shown = printable if out.isatty() else str

    def cell(value: Any) -> Any:
        if isinstance(value, list | dict):
            return json.dumps(value, default=str)
        return shown("'" + value if _FORMULA.match(value) else value) if isinstance(value, str) else value

    # The writer quotes a carriage return only where one ends its lines, so each line is cut to end in \n.
    writer = csv.writer(_Lines(out))
    writer.writerow(map(cell, result.schema.names))
    writer.writerows(map(cell, row) for row in _rows(result))


def write_json(result: pa.RecordBatchReader, out: TextIO) -> None:
    """An array with an object for each row. NaN and the infinities are null."""
    names = result.schema.names
    names = [f"{name}_{names[:n].count(name)}" if name in names[:n] else name for n, name in enumerate(names)]
    out.write("[")
    for number, row in enumerate(_rows(result)):
        values = dict(zip(names, map(_finite, row), strict=True))
        out.write(("," if number else "") + "\n" + json.dumps(values, default=str))
    out.write("\n]\n")


def write_latex(result: pa.RecordBatchReader, out: TextIO) -> None:
    out.write(result_table(result.schema.names, list(_rows(result)), list(map(_is_number, result.schema))))


WRITERS: dict[str, Callable[[pa.RecordBatchReader, TextIO], None]] = {
    "table": write_table,
    "csv": write_csv,
    "json": write_json,
    "latex": write_latex,
}


class _Lines:
    def __init__(self, out: TextIO) -> None:
        self._out = out

    def write(self, line: str) -> int:
        return self._out.write(line.removesuffix("\r\n") + "\n")


def _rows(result: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    for batch in result:
        yield from zip(*map(_values, batch.columns), strict=True)


def _values(column: pa.Array) -> list[Any]:
    try:
        return list(column.to_pylist(maps_as_pydicts="lossy"))
    except OverflowError:
        return list(as_text(column).to_pylist())


def _is_number(field: pa.Field) -> bool:
    return any(test(field.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < 0.0001 else f"{value:.4f}"
    return "" if value is None else printable(str(value))


def _finite(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, list):
        return [_finite(part) for part in value]
    if isinstance(value, dict):
        return {key: _finite(part) for key, part in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
