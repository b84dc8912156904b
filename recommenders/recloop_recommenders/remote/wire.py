"""The bodies of the HTTP contract. Each is a table: a JSON object of columns, or an Arrow IPC stream."""

import ipaddress
from typing import Annotated, ClassVar

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field
from pydantic_settings import BaseSettings

JSON, ARROW = "application/json", "application/vnd.apache.arrow.stream"
TOKEN_VARIABLE = "RECLOOP_TOKEN"
IDS = pa.list_(pa.string())

Listener = Annotated[int, Field(ge=0, lt=2**31)]


class _Environment(BaseSettings):
    recloop_token: str = ""


def token() -> str:
    """The bearer token that the environment gives, if any."""
    return _Environment().recloop_token.strip()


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
    catalogue: bool = False
    """Whether the server wants all items before night 0, in a run in which some are released later."""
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
    """The artist of each play: on night 0, and on all nights of a run with releases."""


class CatalogueUpload(Body):
    """All items, in the order of their numbers."""

    layout: ClassVar[pa.Schema] = pa.schema(
        [("item", pa.string()), ("artist", pa.string()), ("release_round", pa.int32())]
    )

    item: list[str]
    artist: list[str]
    """Empty text where it is unknown."""
    release_round: list[Annotated[int, Field(ge=0, lt=2**31)]]


class PlaylistRequests(Body):
    layout: ClassVar[pa.Schema] = pa.schema([("query", IDS), ("tie", pa.uint64()), ("listener", pa.int32())])

    query: list[list[str]]
    """Item ids, oldest first."""
    tie: list[Annotated[int, Field(ge=0, lt=2**53)]] | None = None
    """A seed for each query, to break ties and for anything else that is random."""
    listener: list[Listener] | None = None
    """Who asks. Sent only to a personal model, and only if that is known."""


class PlaylistAnswers(Body):
    layout: ClassVar[pa.Schema] = pa.schema([("playlist", IDS), ("scores", pa.list_(pa.float64()))])

    playlist: list[list[str]]
    """For each query, distinct item ids, best first."""
    scores: list[list[float | None]] | None = None
    """If the request asks for them, the model's score for each item; null for one that it did not offer."""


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


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
