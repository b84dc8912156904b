"""CSV and TSV. Arrow parses each block in which every line is a row; the others are read line by line."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recloop_ingest.header import SAMPLE_ROWS, find_start
from recloop_ingest.table import Batch, Row, Table, batches
from recloop_ingest.text import decoded
from recloop_schemas.settings.data import DataSettings
from recloop_schemas.text import counted

DELIMITERS: Final = "\t,;|"
LONGEST_CELL = 2**16  # that is sure to be read whole, of those with line breaks

_QUOTED: Final = r' *"((?:[^"]|"")*)" *'
_QUOTED_OF_NEED: Final = r' *"((?:[^"]|"")*(?:""|[\t\n])(?:[^"]|"")*)" *'


@dataclass(frozen=True)
class Dialect:
    """A cell is quoted only if it is so from end to end. Any other quote is a character like the rest."""

    delimiter: str
    width: int = 0
    least: int = 0  # a row may lack the cells of nameless columns at the end
    quoted: str = _QUOTED

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        end = re.escape(self.delimiter) + "\n"
        return re.compile(f'( *"(?:[^"]++|"")*+" *(?=[{end}])|[^{end}]*)([{end}])')

    def split(self, text: str, start: int = 0, most: int | None = None) -> tuple[list[str], int]:
        """The cells of the row at `start`, quotes and all, and where they end."""
        cells = []
        for match in islice(self._cell.finditer(text, start), most):
            cells.append(match[1])
            if match[2] == "\n":
                break
        return cells, match.end()

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.least and _blank(cells[self.width :])

    def unquote(self, cells: pa.Array) -> pa.Array:
        if not pc.any(pc.or_(pc.starts_with(cells, '"'), pc.starts_with(cells, " "))).as_py():
            return cells
        quoted = pc.match_substring_regex(cells, f"^{self.quoted}$")
        inner = pc.utf8_slice_codeunits(pc.utf8_trim(cells.filter(quoted), " "), 1, -1)
        return pc.replace_with_mask(cells, quoted, pc.replace_substring(inner, '""', '"'))


def delimited_table(name: str, blocks: Iterator[bytes], settings: DataSettings) -> Table:
    first = next(blocks)
    lines = first.split(b"\n", SAMPLE_ROWS)[:-1]
    starts = {
        delimiter: find_start([_sample(line, Dialect(delimiter)) for line in lines], settings)
        for delimiter in DELIMITERS
    }
    delimiter, start = max(starts.items(), key=lambda choice: choice[1].fit)
    bare = start.layout and start.layout.bare_quotes and delimiter == "\t" and lines[start.top][:1] != b'"'
    least = max((number + 1 for number, column in enumerate(start.header) if column), default=0)
    dialect = Dialect(delimiter, len(start.header), least, _QUOTED_OF_NEED if bare else _QUOTED)
    body = chain([first.split(b"\n", start.first_row)[-1]], blocks)
    above = sum(any(_sample(line, dialect)) for line in lines[: start.top])
    read = partial(_read, body, start.first_row + 1, dialect)
    return Table(name, start.header, read, layout=start.layout, lines_above=above)


def _blank(cells: list[str]) -> bool:
    return not "".join(cells).replace('""', "").strip()


def _sample(line: bytes, dialect: Dialect) -> list[str]:
    cells, _ = dialect.split(line[:LONGEST_CELL].decode(errors="replace") + "\n")
    return [cell.strip().strip('"').strip() for cell in cells]


def _read(blocks: Iterable[bytes], line: int, dialect: Dialect, wanted: list[int]) -> Iterator[Batch]:
    rest = b""
    for block in chain(filter(None, blocks), [b""]):
        text, rest = rest + block, b""
        lines = text.count(b"\n")
        if columns := _parse_block(text, dialect, wanted):
            rows = len(columns[0])
            yield Batch(range(line, line + lines) if rows == lines else _filled_lines(text, line), columns)
        else:
            parsed, rest = _parse_lines(decoded(text), line, dialect, wanted, last=not block)
            for batch in batches(parsed):
                yield Batch(batch.places, [dialect.unquote(cells) for cells in batch.columns], batch.faults)
        line += lines - rest.count(b"\n")


def _parse_block(text: bytes, dialect: Dialect, wanted: list[int]) -> list[pa.Array] | None:
    """None unless each line is empty, or a row that has the header's cells and is not blank."""
    quotes = b'"' in text
    # Arrow drops stray quotes, so it may see only sound ones. Between tabs they are dealt with afterwards.
    strict = quotes and dialect.delimiter != "\t"
    if strict:
        end = re.escape(dialect.delimiter) + r"\n"
        sound = rf'^(?:(?:"(?:[^"\n]|"")*"| *(?:[^" {end}][^{end}]*)?)[{end}])*$'
        if not pc.match_substring_regex(pa.scalar(text), sound).as_py():
            return None
    names = [str(number) for number in range(dialect.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, quote_char='"' if strict else False),
            pyarrow.csv.ConvertOptions(
                include_columns=[names[number] for number in wanted],
                column_types=dict.fromkeys(names, pa.string()),
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
    ]
    if quotes and not strict:
        columns = [dialect.unquote(cells) for cells in columns]
    filled = np.any([pc.binary_length(cells).to_numpy() for cells in columns], axis=0)
    return columns if filled.size and filled.all() else None


def _filled_lines(text: bytes, first: int) -> Sequence[int]:
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return array("q", (first + np.flatnonzero(np.diff(ends, prepend=-1) > 1)).tobytes())


def _parse_lines(
    text: str, line: int, dialect: Dialect, wanted: list[int], last: bool
) -> tuple[list[Row], bytes]:
    """The rows, and the end of the text if a quoted cell there may go on in the next block."""
    rows: list[Row] = []
    start = 0
    while start < len(text):
        end = text.index("\n", start) + 1
        cells = text[start : end - 1].split(dialect.delimiter)
        if text.find('"', start, end) >= 0:
            if not last and len(text) - start < LONGEST_CELL:
                break
            cells, end = _quoted_row(text, start, cells, dialect)
        if _blank(cells):
            pass
        elif dialect.fits(cells):
            rows.append((line, [cells[number] if number < len(cells) else "" for number in wanted]))
        else:
            rows.append((line, f"it has {counted(len(cells), 'cell')} where the table has {dialect.least}"))
        line, start = line + text.count("\n", start, end), end
    return rows, text[start:].encode(errors="surrogateescape")


def _quoted_row(text: str, start: int, plain: list[str], dialect: Dialect) -> tuple[list[str], int]:
    """`plain` is the first line cut at every delimiter."""
    cells, end = dialect.split(text, start, most=len(plain) + dialect.width)
    first, *others = text[start : end - 1].split("\n")
    if dialect.delimiter == "\t" and len(plain) == dialect.width:
        own = plain
    else:
        own = dialect.split(first + "\n")[0] if others else cells
    sound = others and text[end - 1] == "\n" and dialect.fits(cells)
    # Two stray quotes, as in "Heroes and 12", must not swallow the rows from one to the other.
    if sound and not (dialect.fits(own) and dialect.fits(dialect.split(others[-1] + "\n")[0])):
        return cells, end
    return own, start + len(first) + 1
