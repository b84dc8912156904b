"""The bodies of the HTTP contract. Each is a table: a JSON object of columns, or an Arrow IPC stream."""

import ipaddress
from functools import cached_property
from typing import Annotated, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field

from recloop_schemas.arrays import Ragged
from recloop_schemas.dataset import Catalogue

JSON, ARROW = "application/json", "application/vnd.apache.arrow.stream"
TOKEN_VARIABLE = "RECLOOP_TOKEN"
IDS = pa.list_(pa.string())
ROWS_PER_LOOKUP = 16
"""Arrow hashes about this many ids in the time that Python looks up one."""

Listener = Annotated[int, Field(ge=0, lt=2**31)]


class ServerState(BaseModel):
    """Which night the server can answer for."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    night: int | None = None
    version: str | None = None
    """The version that came with that night's upload."""
    training: bool = False
    """Whether an upload has been accepted and is still being learned."""
    error: str | None = None
    """Why the last training failed, if it did."""
    arrow: bool = False
    """Whether the server reads and writes Arrow as well as JSON."""
    personal: bool = False
    """Whether answers depend on the listener or are random, so that equal queries cannot share one."""
    deterministic: bool = True
    """Whether a repeated request gets the same answer."""


class Body(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True, extra="forbid")

    layout: ClassVar[pa.Schema]


class Upload(Body):
    """Sessions, oldest first."""

    layout: ClassVar[pa.Schema] = pa.schema([("items", IDS), ("listener", pa.int32()), ("artists", IDS)])

    items: list[list[str]]
    listener: list[Listener] | None = None
    """Whose session each is. On night 0, listener n has session n."""
    artists: list[list[str | None]] | None = None
    """On night 0, the artist of each play."""


class PlaylistRequests(Body):
    layout: ClassVar[pa.Schema] = pa.schema([("query", IDS), ("tie", pa.uint64()), ("listener", pa.int32())])

    query: list[list[str]]
    """Item ids, oldest first."""
    tie: list[Annotated[int, Field(ge=0, lt=2**53)]] | None = None
    """A seed for each query, to break ties and for anything else that is random."""
    listener: list[Listener] | None = None
    """Who asks. Sent only to a personal model, and not in the accuracy test."""


class Playlists(Body):
    layout: ClassVar[pa.Schema] = pa.schema([("playlist", IDS)])

    playlist: list[list[str]]
    """For each query, distinct item ids, best first."""


def encode(body: type[Body], table: pa.Table, media_type: str) -> bytes:
    if media_type == JSON:
        return body.model_construct(**table.to_pydict()).model_dump_json(exclude_none=True).encode()
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def decode(body: type[Body], content: bytes, media_type: str) -> pa.Table:
    """Raises `ValueError` for anything that is not this body."""
    try:
        if media_type.startswith(ARROW):
            table = pa.ipc.open_stream(content).read_all()
            table.validate(full=True)
            given = {name: table[name] for name in table.column_names}
        else:
            given = {name: column for name, column in body.model_validate_json(content) if column is not None}
        if body.layout.names[0] not in given:
            raise ValueError(f"the column '{body.layout.names[0]}' is missing")
        table = pa.table(given, pa.schema([field for field in body.layout if field.name in given]))
    except (pa.ArrowException, OSError) as error:
        raise ValueError(str(error)) from None
    if any(column.null_count for column in table.columns):
        raise ValueError("a column holds null")
    return table


class ItemIds:
    """Between the user's ids, which travel, and the item numbers that models work with."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._ids = catalogue.table["item_id"].combine_chunks()

    def __len__(self) -> int:
        return len(self._ids)

    def spell(self, rows: Ragged) -> pa.Array:
        return pa.ListArray.from_arrays(pa.array(rows.offsets, pa.int32()), self._ids.take(rows.values))

    def number(self, column: pa.ChunkedArray) -> Ragged:
        """Raises `ValueError` at an unknown id."""
        lists = column.combine_chunks()
        ids = lists.flatten()
        # Arrow hashes the whole catalogue anew in each call, which only a large batch repays.
        if ROWS_PER_LOOKUP * len(ids) > len(self._ids):
            numbers = pc.index_in(ids, self._ids)
        else:
            numbers = pa.array([self._numbers.get(item_id) for item_id in ids.to_pylist()], pa.int32())
        if numbers.null_count:
            raise ValueError(f"the unknown item {ids.filter(numbers.is_null())[0].as_py()!r}")
        return Ragged.from_arrow(pa.ListArray.from_arrays(lists.offsets, numbers))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {item_id: number for number, item_id in enumerate(self._ids.to_pylist())}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
