"""A file's format, told by its first bytes and not by its name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from recloop_ingest.layouts.known import key
from recloop_ingest.readers.delimited import delimited_table
from recloop_ingest.readers.files import Stream
from recloop_ingest.readers.header import HEADER_ROWS
from recloop_ingest.readers.idomaar import idomaar_table
from recloop_ingest.readers.records import json_document, json_table, lines_of
from recloop_ingest.readers.table import Batch, EmptyError, NotALogError, Table, matches
from recloop_ingest.readers.text import UNDECODABLE, utf8_chunks, whole_lines
from recloop_ingest.readers.typed import parquet_table, workbook_tables
from recloop_schemas.errors import InputError


def tables_in(stream: Stream, named: Collection[str]) -> list[Table]:
    """At least one. Only a workbook has more. `named` are the columns that the user has named or numbered."""
    if stream.magic.startswith(b"PAR1"):
        tables = [parquet_table(stream.name, stream.seekable())]
    elif stream.magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        tables = workbook_tables(stream.name, stream.seekable(), named)
    elif stream.magic[257:262] == b"ustar":
        raise NotALogError(f"{stream.name} is a tar archive; unpack it first")
    else:
        tables = [_text_table(stream, named)]
    return [_completed(table, stream) for table in tables]


def _text_table(stream: Stream, named: Collection[str]) -> Table:
    name, chunks = stream.name, utf8_chunks(stream)
    if not (first := next(chunks)).strip():
        if any(chunk.strip() for chunk in chunks):
            raise InputError(f"{name} has no table in its first {HEADER_ROWS} lines")
        raise EmptyError(name)
    if re.match(rb"[^\n]{0,99}[\0-\x08]", first):
        raise NotALogError(f"{name} is not CSV, TSV, JSON, Parquet or a workbook")
    if document := re.match(rb"\s*(?:(\[)\s*[{\]]|\{\s*\n)", first):
        return json_table(name, json_document(name, chain([first], chunks), bool(document[1])), "record")
    blocks = whole_lines(chain([first], chunks), name)
    if re.match(rb'\s*\{\s*["}]', first):
        return json_table(name, lines_of(blocks), "line")
    if idomaar := re.match(rb"\s*(event\.session|track)\t\d+\t-?\d+\t\s*\{", first):
        return idomaar_table(name, lines_of(blocks), idomaar[1])
    return delimited_table(name, blocks, named)


def _completed(table: Table, stream: Stream) -> Table:
    """With a column for each folder above it that is named like `user_id=7`, and without undecodable rows."""
    folders = re.findall(r"(?:^|(?<=/))(\w+)=([^/]*)/", table.name.replace("__HIVE_DEFAULT_PARTITION__", ""))
    folders = [(name, unquote(value)) for name, value in folders if key(name) not in map(key, table.header)]
    values = {n: value for n, (_, value) in enumerate(folders, len(table.header))}

    def read(wanted: list[int]) -> Iterator[Batch]:
        for batch in table.read([n for n in wanted if n not in values] or [0]):
            if stream.has_undecodable:
                broken = np.any([matches(cells, UNDECODABLE) for cells in batch.cells.values()], axis=0)
                batch = batch.without(broken, "its text is not in the file's encoding, which --encoding sets")
            batch.cells.update({n: pa.repeat(value, len(batch.places)) for n, value in values.items()})
            yield batch

    header = [*table.header, *(name for name, _ in folders)]
    return replace(table, header=header, read=read, partitions=len(folders), encoding=lambda: stream.encoding)
