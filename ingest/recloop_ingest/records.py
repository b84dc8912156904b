"""JSON lines, JSON arrays and 30Music's idomaar files."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, Final, TypeAlias
from urllib.parse import unquote_plus

from recloop_ingest.layouts import SESSIONS_30MUSIC, TABLE
from recloop_ingest.limits import MAX_LINE_BYTES
from recloop_ingest.table import Batch, EmptyError, NotALogError, Row, Table, as_text, batches
from recloop_ingest.text import decoded
from recloop_schemas.errors import InputError

SAMPLE_RECORDS: Final = 10_000  # whose keys make the header

_Record: TypeAlias = tuple[int, Any]  # a line and what it holds
# Numbers stay as they were written, so that no id is rounded.
_JSON: Final = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_SPACE: Final = re.compile(r"[\s,]*")


def json_lines_table(name: str, blocks: Iterable[bytes]) -> Table:
    return _json_table(name, ((line, _decode(text.rstrip(" ,"))) for line, text in _lines(blocks)))


def json_array_table(name: str, chunks: Iterable[bytes]) -> Table:
    return _json_table(name, _array(name, map(decoded, chunks)))


def idomaar_table(name: str, blocks: Iterable[bytes], kind: bytes) -> Table:
    header, layout, expand = {
        b"event.session": (["session", "time", "track_id", "playstart"], SESSIONS_30MUSIC, _session_plays),
        b"track": (["track_id", "artist_id", "artist", "title"], TABLE, _track),
    }[kind]
    return Table(name, header, lambda wanted: batches(_idomaar_rows(blocks, expand, wanted)), layout=layout)


def _json_table(name: str, records: Iterator[_Record]) -> Table:
    sample = list(islice(records, SAMPLE_RECORDS))
    paths = list(dict.fromkeys(path for _, record in sample for path in _paths(record)))
    if not sample:
        raise EmptyError(name)
    if not paths:
        raise NotALogError(f"{name}, line {sample[0][0]}: expected a JSON object a line, or an array of them")

    def read(wanted: list[int]) -> Iterator[Batch]:
        chosen = [paths[number] for number in wanted]
        return batches((line, _cells(record, chosen)) for line, record in chain(sample, records))

    return Table(name, [".".join(path).encode(errors="replace").decode() for path in paths], read)


def _paths(record: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, value in record.items() if isinstance(record, dict) else ():
        path = (*above, name)
        yield from _paths(value, path) if isinstance(value, dict) and len(path) < 4 else [path]


def _cells(record: Any, paths: list[tuple[str, ...]]) -> list[str] | str:
    if not isinstance(record, dict):
        return "it is not a JSON object"
    cells = []
    for path in paths:
        value: Any = record
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        cells.append(value if isinstance(value, str) else "" if value is None else as_text(value))
    return cells


def _lines(blocks: Iterable[bytes]) -> Iterator[tuple[int, str]]:
    lines = (line for block in blocks for line in decoded(block).split("\n")[:-1])
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _decode(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except (ValueError, RecursionError):
        return None


def _array(name: str, chunks: Iterator[str]) -> Iterator[_Record]:
    """One element at a time, as exports put hundreds of megabytes on one line."""
    text, at, line, inside = "", 0, 1, False
    while True:
        while len(text) - at < MAX_LINE_BYTES and (chunk := next(chunks, None)) is not None:
            text, at = text[at:] + chunk, 0
        if space := _SPACE.match(text, at)[0]:  # type: ignore[index]
            line, at = line + space.count("\n"), at + len(space)
        elif at == len(text) and not inside:
            return
        elif text.startswith("]" if inside else "[", at):
            inside, at = not inside, at + 1
        else:
            try:
                record, end = _JSON.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{name}, line {line}: the JSON is damaged or cut short from here"
                ) from error
            yield line, record
            line, at = line + text.count("\n", at, end), end


def _idomaar_rows(
    blocks: Iterable[bytes], expand: Callable[..., list[list[str]]], wanted: list[int]
) -> Iterator[Row]:
    for line, text in _lines(blocks):
        try:
            _, own_id, time, objects = text.split("\t", 3)
            properties, end = _JSON.raw_decode(objects.lstrip())
            rows = expand(own_id, time, properties, _JSON.decode(objects.lstrip()[end:]))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            yield line, "it is not a 30Music record"
        else:
            yield from ((line, [str(row[number] or "") for number in wanted]) for row in rows)


def _session_plays(own_id: str, time: str, properties: Any, links: Any) -> list[list[str]]:
    plays = [[own_id, time, track["id"], track["playstart"]] for track in links["objects"]]
    return plays or [[own_id, time, "", ""]]


def _track(own_id: str, time: str, properties: Any, links: Any) -> list[list[str]]:
    artist, _, title = (properties.get("name") or "").rpartition("/_/")
    artist_id = links["artists"][0]["id"] if links.get("artists") else ""
    return [[own_id, artist_id, unquote_plus(artist), unquote_plus(title)]]
