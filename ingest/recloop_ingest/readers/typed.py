"""Parquet files, DataFrames and workbooks, whose values become text like that of any other table."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.readers.header import HEADER_ROWS, find_start
from recloop_ingest.readers.table import BATCH_ROWS, SAMPLE_ROWS, Batch, EmptyError, Table, batch_of, numbered
from recloop_schemas.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def parquet_table(name: str, file: IO[bytes]) -> Table:
    import pyarrow.parquet

    damage = (pa.ArrowException, OSError, UnicodeError, KeyError)
    try:
        parquet = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
        header = parquet.schema_arrow.names
    except damage as error:
        raise InputError(f"cannot read {name}: the Parquet file is damaged or cut short") from error

    def read(wanted: list[int]) -> Iterator[Batch]:
        row = 1
        try:
            for batch in parquet.iter_batches(BATCH_ROWS, columns={header[n] for n in wanted}):
                batch.validate(full=True)
                yield Batch(numbered(row, len(batch)), {n: _text(batch[header[n]]) for n in wanted})
                row += len(batch)
        except damage as error:
            raise InputError(f"cannot read {name}: the Parquet file is damaged from row {row:,}") from error

    return Table(name, header, read, unit="row")


def frame_table(frame: "pd.DataFrame") -> Table:
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    def column(values: "pd.Series[Any]") -> pa.Array:
        with suppress(pa.ArrowException):
            if values.dtype not in (object, "category"):  # Those may hold values of mixed types.
                return _text(pa.chunked_array(pa.array(values)).combine_chunks())
        return pa.array(values.astype(object).map(_spelled, na_action="ignore"), pa.string()).fill_null("")

    def read(wanted: list[int]) -> Iterator[Batch]:
        for start, stop in pairwise([0, *range(SAMPLE_ROWS, len(frame), BATCH_ROWS), len(frame)]):
            cells = {n: column(frame.iloc[start:stop, n]) for n in wanted}
            yield Batch(numbered(start + 1, stop - start), cells)

    return Table("DataFrame", [str(name) for name in frame.columns], read, unit="row")


def workbook_tables(name: str, file: IO[bytes], named: Collection[str]) -> list[Table]:
    """One for each visible sheet that is not blank."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(file)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        loaded = (book.get_sheet_by_name(own, load_merged_cells=False) for own in visible)
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in loaded}
    except (CalamineError, OSError, ValueError) as error:
        raise InputError(f"cannot read {name} as a workbook: {error}") from error
    if not (sheets := {own: rows for own, rows in sheets.items() if any(map(any, rows[:HEADER_ROWS]))}):
        raise EmptyError(name)
    return [_sheet(f"{name}/{own}" if len(sheets) > 1 else name, rows, named) for own, rows in sheets.items()]


def _sheet(name: str, values: list[list[Any]], named: Collection[str]) -> Table:
    rows = [[_spelled(value).strip() for value in row] for row in values]
    start = find_start(rows[:HEADER_ROWS], named)
    body = [(number, row) for number, row in enumerate(rows, 1) if number > start.first_row and any(row)]
    return Table(
        name,
        start.header,
        lambda wanted: iter([batch_of(body, wanted)]),
        "row",
        start.layout,
        start.lines_above,
    )


def _spelled(value: object) -> str:
    """One missing value turns a column of whole ids into floats."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return text.encode(errors="backslashreplace").decode()


def _text(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_nested(values.type):
        return pa.repeat("[a list]", len(values))
    if pa.types.is_timestamp(values.type):  # in UTC
        values = values.view(pa.timestamp(values.type.unit)).cast(pa.timestamp("us"), safe=False)
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values.cast(pa.float64()))
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        digits = values.cast(pa.int64(), safe=False).cast(pa.string())
        values = pc.if_else(whole, digits, values.cast(pa.string()))
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return values.cast(pa.string()).fill_null("")
    return pa.array(["" if value is None else _spelled(value) for value in values.to_pylist()], pa.string())
