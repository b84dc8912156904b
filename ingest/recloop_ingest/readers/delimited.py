"""CSV and TSV, read by Arrow a block at a time."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from recloop_ingest.layouts.known import TABLE
from recloop_ingest.readers.header import HEADER_ROWS, find_start
from recloop_ingest.readers.table import Batch, Table, matches, numbered
from recloop_schemas.text import counted

DELIMITERS: Final = ("\t", ",", ";", "|", "::")
LONGEST_CELL = 2**16  # that is sure to be read whole, of those with line breaks
_BREAK: Final = "\ufdd1".encode()  # stands for a line break within a cell, so that each row is one line
_QUOTED: Final = rb'"(?:[^"]++|"")*+'


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int
    least: int  # a row may lack the cells of nameless columns at the end
    bare_quotes: bool  # "Heroes" keeps its quotes

    def parse(self, text: bytes, wanted: list[int]) -> tuple[dict[int, pa.Array], list[Any]]:
        """The columns, and the rows that have another number of cells."""
        names, misfits = [str(number) for number in range(self.width)], list[Any]()

        def set_aside(row: Any) -> str:
            misfits.append(row)
            return "skip"

        table = read_csv(
            pa.py_buffer(text),
            ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside),
            ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=[names[n] for n in wanted]
            ),
        )
        return {n: column.combine_chunks() for n, column in zip(wanted, table.columns, strict=True)}, misfits

    def disarm_quotes(self, text: bytes) -> bytes:
        """Arrow would swallow rows for the bare quotes in names. After a space a quote is a character."""
        delimiter = self.delimiter.encode()
        ends = re.escape(delimiter) + rb"\n"
        proper = b"" if self.bare_quotes else rb'"(?:[^"\t\n]|"")*"|'
        sound = rb'^(?:(?:%s *(?:[^" %s][^%s]*)?)[%s])*$' % (proper, ends, ends, ends)
        if b'"' not in text or pc.match_substring_regex(pa.scalar(text), sound.decode()).as_py():
            return text

        def mended(found: re.Match[bytes]) -> bytes:
            before, cell, whole = found[1], found[2].rstrip(b" "), found.string
            start, stop = whole.rfind(b"\n", 0, found.start(2)) + 1, whole.index(b"\n", found.end())
            lines, joins = whole[start:stop].split(b"\n"), delimiter in cell or b"\n" in cell
            # "Heroes and 12" are two stray quotes if their lines are whole rows without them.
            others = rb'(?<![^%s])"[^"]*"(?![^%s])' % (ends, ends)  # quoted cells, whose delimiters are text
            bare = [re.sub(others, b"", line) for line in (lines[0], lines[-1])] if len(lines) > 1 else lines
            are_rows = bare[0].count(delimiter) == bare[-1].count(delimiter) == self.width - 1
            if joins and are_rows and (len(lines) > 1 or lines[0].count(b'"') == 2):
                return before + b" " + cell[:-1] + (b' "' if cell[-2:-1] in delimiter + b"\n" else b'"')
            stray = cell == b'"' or (self.bare_quotes and not joins and b'""' not in cell)
            return before + (b" " + cell if stray else cell.replace(b"\n", _BREAK))

        return re.sub(rb'([%s]) *(%s" *(?=[%s])|")' % (ends, _QUOTED, ends), mended, b"\n" + text)[1:]


def delimited_table(name: str, blocks: Iterator[bytes], named: Collection[str]) -> Table:
    first = next(blocks)
    lines = [line[:LONGEST_CELL].decode(errors="replace") for line in first.split(b"\n", HEADER_ROWS)[:-1]]
    samples = {delimiter: [_cells(line, delimiter) for line in lines] for delimiter in DELIMITERS}
    starts = {delimiter: find_start(rows, named) for delimiter, rows in samples.items()}
    delimiter, start = max(starts.items(), key=lambda choice: choice[1].fit)
    body: Iterator[bytes] = filter(None, chain([first.split(b"\n", start.first_row)[-1]], blocks))
    if delimiter == "::":
        delimiter, body = "\t", (block.replace(b"::", b"\t") for block in body)
    bare = (start.layout or TABLE).bare_quotes and delimiter == "\t" and lines[start.top][:1] != '"'
    least = max((number + 1 for number, column in enumerate(start.header) if column), default=0)
    dialect, body = Dialect(delimiter, len(start.header), least, bare), _whole_rows(body, delimiter)
    head = list(islice(body, 1))

    def read(wanted: list[int]) -> Iterator[Batch]:
        line = start.first_row + 1
        for block in chain(head, body):
            yield _batch(dialect.disarm_quotes(block), line, dialect, wanted)
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))

    return Table(name, start.header, read, layout=start.layout, lines_above=start.lines_above)


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == "::":
        line, delimiter = line.replace("::", "\t"), "\t"
    rows = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(rows) or [""]]


def _whole_rows(blocks: Iterable[bytes], delimiter: str) -> Iterator[bytes]:
    """A block that may end within a quoted cell is joined to the next."""
    held, unclosed = b"", re.compile(rb"[%s\n] *%s\Z" % (re.escape(delimiter).encode(), _QUOTED))
    for block in blocks:
        held += block
        if len(held) > 2**25 or not unclosed.search(b"\n" + held[-LONGEST_CELL:]):
            yield held
            held = b""
    yield from filter(None, [held])


def _batch(text: bytes, first: int, dialect: Dialect, wanted: list[int]) -> Batch:
    (cells, misfits), delimiter, faults = dialect.parse(text, wanted), dialect.delimiter.encode(), []
    places = numbered(first, len(cells[wanted[0]]) + len(misfits))
    has_breaks = _BREAK[:1] in text and _BREAK in text
    blank = np.ones(len(places), bool)
    for column in () if misfits else cells.values():
        blank &= blank.any() and matches(column, r"^\s*$")
    if not (blank.any() or has_breaks):
        return Batch(places, cells)
    lines = text.split(b"\n")
    places[1:] += np.cumsum([line.count(_BREAK) for line in lines[: len(places) - 1]], dtype=np.int32)
    for row in misfits:
        line, lines[row.number - 1] = lines[row.number - 1], b""
        filled = row.actual_columns - line.count(delimiter, len(kept := line.rstrip(delimiter + b" ")))
        if filled <= dialect.width and row.actual_columns >= dialect.least:
            lines[row.number - 1] = kept + delimiter * (dialect.width - filled)
        elif line.strip(delimiter + b' \t"'):
            fault = f"it has {counted(row.actual_columns, 'cell')} where the table has {dialect.least}"
            faults.append((int(places[row.number - 1]), fault))
    cells = dialect.parse(b"\n".join(lines), wanted)[0] if misfits else cells
    cells = {n: pc.replace_substring(column, _BREAK.decode(), "\n") for n, column in cells.items()}
    blank = np.array([not line.strip(delimiter + b' \t"') for line in lines[:-1]])
    return Batch(places, cells, faults).without(blank)
