"""Parquet files, DataFrames and workbooks, whose values become text like that of any other table."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.header import SAMPLE_ROWS, find_start
from recloop_ingest.table import BATCH_ROWS, Batch, Table, as_text, batches
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

if TYPE_CHECKING:
    import pandas as pd


def parquet_table(name: str, file: IO[bytes]) -> Table:
    import pyarrow.parquet

    damage = (pa.ArrowException, OSError, UnicodeError)
    try:
        parquet = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
        header = parquet.schema_arrow.names
    except damage as error:
        raise InputError(f"cannot read {name}: the Parquet file is damaged or cut short") from error

    def read(wanted: list[int]) -> Iterator[Batch]:
        names, row = [header[number] for number in wanted], 1
        try:
            for batch in parquet.iter_batches(BATCH_ROWS, columns=set(names)):
                batch.validate(full=True)
                yield Batch(range(row, row + len(batch)), [_text(batch[own], name, own) for own in names])
                row += len(batch)
        except (*damage, KeyError) as error:
            raise InputError(f"cannot read {name}: the Parquet file is damaged from row {row:,}") from error

    return Table(name, header, read, unit="row")


def frame_table(frame: "pd.DataFrame") -> Table:
    name = "DataFrame"
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header = [str(column) for column in frame.columns]

    def column(values: "pd.Series[Any]") -> pa.Array:
        if values.dtype == "category":
            values = values.astype(object)
        if values.dtype == object:  # of mixed types, perhaps
            values = values.map(as_text, na_action="ignore")
        try:
            cells = pa.chunked_array(pa.array(values)).combine_chunks()
        except (pa.ArrowException, UnicodeError) as error:
            raise InputError(f"{name}: column {values.name!r} is not text, numbers or times") from error
        return _text(cells, name, str(values.name))

    def read(wanted: list[int]) -> Iterator[Batch]:
        for start in range(0, len(frame), BATCH_ROWS):
            part = frame.iloc[start : start + BATCH_ROWS]
            yield Batch(range(start + 1, start + len(part) + 1), [column(part.iloc[:, n]) for n in wanted])

    return Table(name, header, read, unit="row")


def workbook_tables(name: str, file: IO[bytes], settings: DataSettings) -> list[Table]:
    """One for each visible sheet that is not blank."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(file)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {
            own: book.get_sheet_by_name(own, load_merged_cells=False).to_python(skip_empty_area=False)
            for own in visible
        }
    except (CalamineError, OSError, ValueError) as error:
        raise InputError(f"cannot read {name} as a workbook: {error}") from error
    sheets = {own: rows for own, rows in sheets.items() if any(any(row) for row in rows[:SAMPLE_ROWS])}
    return [
        _sheet(f"{name}/{own}" if len(sheets) > 1 else name, iter(rows), settings)
        for own, rows in sheets.items()
    ]


def _sheet(name: str, values: Iterator[list[Any]], settings: DataSettings) -> Table:
    rows = ([as_text(value).strip() for value in row] for row in values)
    sample = list(islice(rows, SAMPLE_ROWS))
    start = find_start(sample, settings)

    def read(wanted: list[int]) -> Iterator[Batch]:
        body = enumerate(chain(sample[start.first_row :], rows), start.first_row + 1)
        return batches((number, [row[column] for column in wanted]) for number, row in body if any(row))

    return Table(name, start.header, read, "row", start.layout, sum(map(any, sample[: start.top])))


def _text(values: pa.Array, name: str, column: str) -> pa.Array:
    try:
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if pa.types.is_nested(values.type):
            values = pa.array([None if value is None else as_text(value) for value in values.to_pylist()])
        if pa.types.is_timestamp(values.type):
            values = values.view(pa.timestamp(values.type.unit)).cast(
                pa.timestamp("us"), safe=False
            )  # in UTC
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values.cast(pa.float64()))
            whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
            values = pc.if_else(
                whole, values.cast(pa.int64(), safe=False).cast(pa.string()), values.cast(pa.string())
            )
        return values.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"{name}: column {column!r} holds {values.type}, not text, numbers or times"
        ) from error
