"""JSON lines and JSON documents, read by DuckDB."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import NamedTemporaryFile
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.limits import MAX_LINE_BYTES
from recloop_ingest.readers.table import BATCH_ROWS, Batch, EmptyError, NotALogError, Table, numbered
from recloop_ingest.sql import select
from recloop_schemas.data.arrays import Flags
from recloop_schemas.errors import InputError

_Keys: TypeAlias = tuple[str | None, ...]
"""The way to a value. None steps into a list."""


def lines_of(blocks: Iterable[bytes]) -> Iterator[Batch]:
    """The lines that are not blank, as column 0."""
    first = 1
    for block in blocks:
        lines = pc.utf8_trim(pc.split_pattern(pa.array([block], pa.string()), "\n").flatten()[:-1], " \t,")
        yield Batch(numbered(first, len(lines)), {0: lines}).without(pc.binary_length(lines).to_numpy() == 0)
        first += len(lines)


def json_document(name: str, chunks: Iterable[bytes], is_array: bool) -> Iterator[Batch]:
    """The elements of an array, or objects that span lines, as column 0. DuckDB streams them from a file."""
    import duckdb

    with NamedTemporaryFile(prefix="recloop-") as file, duckdb.connect() as database:
        for chunk in chunks:  # Arrays may follow one another, and end with a comma.
            file.write(re.sub(rb"\]\s*\n\[", b",", chunk[:-9] + re.sub(rb",\s*\]\s*\Z", b"]", chunk[-9:])))
        file.flush()
        query = "select json::text from read_json_objects(?, format = ?, maximum_object_size = ?)"
        options, first = [file.name, "array" if is_array else "unstructured", MAX_LINE_BYTES], 1
        try:
            for rows in database.sql(query, params=options).to_arrow_reader(BATCH_ROWS // 4):
                yield Batch(numbered(first, len(rows)), {0: rows[0].fill_null("")})
                first += len(rows)
        except (duckdb.Error, OSError) as error:
            detail = (
                str(error).partition("\n")[0].replace(file.name, name).removeprefix("Invalid Input Error: ")
            )
            fault = (
                f"the JSON is damaged, cut short or has a record past {MAX_LINE_BYTES >> 20} MiB ({detail})"
            )
            raise (InputError if is_array else NotALogError)(f"{name}: {fault}") from None


def json_table(name: str, records: Iterator[Batch], unit: str) -> Table:
    """A column for each value, named like `track.title`. A list of objects gives columns too."""
    if (head := next(records, None)) is None:
        raise EmptyError(name)
    shape = select("json_group_structure(if(text ^@ '{', try(text::json), null))", text=head.cells[0])
    if not (paths := list(_paths(json.loads(shape[0].as_py() or "{}"), ()))) or paths == [()]:
        raise NotALogError(f"{name}, {unit} {head.places[0]}: it is not a JSON object")

    def read(wanted: list[int]) -> Iterator[Batch]:
        return (_rows(batch, {n: paths[n] for n in wanted}) for batch in chain([head], records))

    return Table(name, [".".join(filter(None, path)) for path in paths], read, unit)


def _paths(shape: Any, above: _Keys) -> Iterator[_Keys]:
    if isinstance(shape, list) and isinstance(shape[0], dict) and None not in above:
        yield from _paths(shape[0], (*above, None))
    elif isinstance(shape, dict) and len(above) < 6:
        yield from (path for name, inner in shape.items() for path in _paths(inner, (*above, name)))
    else:
        yield above


def _rows(records: Batch, paths: dict[int, _Keys]) -> Batch:
    """If the first column lies in a list, each element is a row. Of other lists the first counts."""
    texts, lead = records.cells[0], next(iter(paths.values()))
    if pc.any(pc.match_substring(texts, "NaN")).as_py():  # Python writes it for a missing value.
        texts = pc.replace_substring_regex(texts, r'(": *)NaN\b', r"\1null")
    rows, broken = _values(texts, paths)
    if None in lead:
        stem = lead[: lead.index(None) + 1]
        value = f"try(json_extract(text, {_pointer(stem[:-1])}))"
        lists = select(f"if(json_type({value}) = 'ARRAY', {value}::json[], [{value}])::text[]", text=texts)
        parents = pc.list_parent_indices(lists).to_numpy()
        inner = {n: path[len(stem) :] for n, path in paths.items() if path[: len(stem)] == stem}
        rows = {n: cells.take(parents) for n, cells in rows.items()} | _values(lists.flatten(), inner)[0]
        return Batch(records.places[parents], rows).without(broken[parents], "it is not a JSON object")
    return Batch(records.places, rows).without(broken, "it is not a JSON object")


def _values(texts: pa.Array, paths: dict[int, _Keys]) -> tuple[dict[int, pa.Array], Flags]:
    """By column, and which texts are no JSON objects."""
    pointers = ", ".join(map(_pointer, paths.values()))
    found = select(f"if(text ^@ '{{', try(json_extract_string(text, [{pointers}])), null)", text=texts)
    cells = {n: pc.list_element(found, at).fill_null("") for at, n in enumerate(paths)}
    return cells, np.asarray(found.is_null())


def _pointer(path: _Keys) -> str:
    steps = ("0" if name is None else name.replace("~", "~0").replace("/", "~1") for name in path)
    return "'" + "".join(f"/{step}" for step in steps).replace("'", "''") + "'"
