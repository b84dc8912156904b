"""30Music's files. A line has a type, an id, a time, and two JSON objects: properties and links."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, Final
from urllib.parse import unquote_plus

from recloop_ingest.layouts.known import SESSIONS_30MUSIC, TABLE
from recloop_ingest.readers.table import Batch, Table, batch_of

_JSON: Final = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def idomaar_table(name: str, lines: Iterator[Batch], kind: bytes) -> Table:
    head, (header, layout, expand) = next(lines), _KINDS[kind]

    def read(wanted: list[int]) -> Iterator[Batch]:
        for batch in chain([head], lines):
            rows, faults = list[tuple[int, list[str]]](), []
            for line, text in zip(batch.places.tolist(), batch.cells[0].to_pylist(), strict=True):
                try:
                    _, own_id, time, objects = text.split("\t", 3)
                    properties, end = _JSON.raw_decode(objects := objects.lstrip())
                    found = expand(time, properties, _JSON.decode(objects[end:]))
                    rows += [(line, [own_id, *(str(cell or "") for cell in row)]) for row in found]
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    faults.append((line, "it is not a 30Music record"))
            yield replace(batch_of(rows, wanted), faults=faults)

    return Table(name, header.split(), read, layout=layout)


def _plays(time: str, properties: Any, links: Any) -> list[list[Any]]:
    user = (links.get("subjects") or [{}])[0].get("id")
    return [[user, time, t["id"], t["playstart"]] for t in links["objects"]] or [[user, time, "", ""]]


def _track(time: str, properties: Any, links: Any) -> list[list[Any]]:
    artist, _, title = (properties.get("name") or "").rpartition("/_/")
    return [[(links.get("artists") or [{}])[0].get("id"), unquote_plus(artist), unquote_plus(title)]]


_KINDS: Final = {
    b"event.session": ("session user time track_id playstart", SESSIONS_30MUSIC, _plays),
    b"track": ("track_id artist_id artist title", TABLE, _track),
}
