"""A file's format, told by its first bytes and not by its name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

from recloop_ingest.delimited import delimited_table
from recloop_ingest.files import File, Stream
from recloop_ingest.header import SAMPLE_ROWS
from recloop_ingest.records import idomaar_table, json_array_table, json_lines_table
from recloop_ingest.table import EmptyError, NotALogError, Table
from recloop_ingest.text import utf8_chunks, whole_lines
from recloop_ingest.typed import parquet_table, workbook_tables
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings


@contextmanager
def tables_in(file: File, settings: DataSettings) -> Iterator[list[Table]]:
    """At least one. Only a workbook has more."""
    with file.open() as stream:
        if stream.magic.startswith(b"PAR1"):
            yield [parquet_table(file.name, stream.seekable())]
        elif stream.magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            sheets = workbook_tables(file.name, stream.seekable(), settings)
            if not sheets:
                raise EmptyError(file.name)
            yield sheets
        elif stream.magic[257:262] == b"ustar":
            raise NotALogError(f"{file.name} is a tar archive; unpack it first")
        else:
            yield [replace(_text_table(stream, settings), encoding=lambda: stream.encoding)]


def _text_table(stream: Stream, settings: DataSettings) -> Table:
    name, chunks = stream.name, utf8_chunks(stream, settings.encoding)
    first = next(chunks)
    chunks = chain([first], chunks)
    if not first.strip():
        if any(chunk.strip() for chunk in chunks):
            raise InputError(f"{name} has no table in its first {SAMPLE_ROWS} lines")
        raise EmptyError(name)
    if re.match(rb"[^\n]{0,99}[\0-\x08]", first):
        raise NotALogError(f"{name} is not CSV, TSV, JSON, Parquet or a workbook")
    if re.match(rb"\s*\[\s*[{\]]", first):
        return json_array_table(name, chunks)
    blocks = whole_lines(chunks, name)
    if re.match(rb'\s*\{\s*["}]', first):
        return json_lines_table(name, blocks)
    if idomaar := re.match(rb"\s*(event\.session|track)\t\d+\t-?\d+\t\s*\{", first):
        return idomaar_table(name, blocks, idomaar[1])
    return delimited_table(name, blocks, settings)
