"""An event as a Kafka record. docs/events.md states this contract for other people's consumers."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from recloop_schemas.errors import DamagedLogError
from recloop_schemas.events.blocks import Block, Event
from recloop_schemas.events.types import EVENT_TYPES, FORMAT
from recloop_streams.migration import upgraded, upgraded_rows

MAX_RECORD_BYTES = 8 << 20
"""The largest block that the settings allow is just over 5 MB."""


class Record(Protocol):
    """What aiokafka's records and Faust's messages have in common."""

    topic: str
    partition: int
    offset: int
    value: bytes
    headers: Sequence[tuple[str, bytes]]


class Encoded(NamedTuple):
    key: bytes
    value: bytes
    headers: list[tuple[str, bytes]]


def encode(event: Event, *, first_wins: bool = False) -> Encoded:
    """`first_wins` says that other copies of the event may differ, and that the first in the log counts."""
    value = json.dumps(event.header()).encode()
    if isinstance(event, Block):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, event.layout.with_metadata({"recloop": value})) as stream:
            stream.write_batch(event.to_arrow())
        value = sink.getvalue().to_pybytes()
    headers = [("format", b"%d" % FORMAT), ("event", event.name.encode())]
    key = f"{event.name}/{event.kind}/{event.number}/{event.block}".encode()
    return Encoded(key, value, [*headers, ("first-wins", b"true")] if first_wins else headers)


def decode(record: Record) -> Event:
    try:
        return _decode(record)
    except (ValueError, KeyError, TypeError, OSError, pa.ArrowException) as error:
        fault = f"no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise DamagedLogError(f"cannot decode {place(record)}: {fault}") from None


def first_wins(record: Record) -> bool:
    return any(name == "first-wins" for name, _ in record.headers)


def place(record: Record) -> str:
    return f"the record at offset {record.offset} of {record.topic}, partition {record.partition}"


def _decode(record: Record) -> Event:
    headers = dict(record.headers)
    event = EVENT_TYPES[headers["event"].decode()]
    if not record.topic.endswith(f".{event.topic}"):
        raise ValueError(f"{event.name} belongs on the {event.topic} topic")

    def fields(text: bytes) -> dict[str, Any]:
        return upgraded(event.name, json.loads(text), int(headers["format"]), place(record))

    if not issubclass(event, Block):
        return event.model_validate(fields(record.value))
    table = pa.ipc.open_stream(record.value).read_all()
    table.validate(full=True)
    rows = upgraded_rows(event.name, table, int(headers["format"]))
    return event.from_arrow(fields(table.schema.metadata[b"recloop"]), rows)
