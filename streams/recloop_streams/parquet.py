"""A series of blocks as one Parquet file."""

import json
from collections.abc import Sequence
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq

from recloop_schemas.events.blocks import ITEMS, Block
from recloop_schemas.events.types import EVENT_TYPES, FORMAT
from recloop_streams.migration import upgraded_rows

BLOCKS_PER_ROW_GROUP = 8


def encode(blocks: Sequence[Block]) -> pa.Buffer:
    event = type(blocks[0])
    about = {
        "format": FORMAT,
        "name": event.name,
        "header": blocks[0].header(),
        "rows": [b.rows for b in blocks],
    }
    layout = event.layout.with_metadata({"recloop": json.dumps(about)})
    # Item numbers leave their high bytes zero. Split into byte planes they halve in size at almost no cost.
    planes = [f"{field.name}.list.element" for field in layout if field.type == ITEMS]
    planes += [field.name for field in layout if field.type in (pa.int32(), pa.float64())]
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        layout,
        compression="lz4",
        use_dictionary=False,
        column_encoding=dict.fromkeys(planes, "BYTE_STREAM_SPLIT"),
        write_statistics=layout.names[:1],
        write_batch_size=1 << 16,
    ) as writer:
        for start in range(0, len(blocks), BLOCKS_PER_ROW_GROUP):
            writer.write_batch(event.join(blocks[start : start + BLOCKS_PER_ROW_GROUP]).to_arrow())
    return sink.getvalue()


def decode(data: bytes) -> list[Block]:
    table = pq.ParquetFile(pa.BufferReader(data)).read()
    about = json.loads(table.schema.metadata[b"recloop"])
    event = EVENT_TYPES[about["name"]]
    assert issubclass(event, Block)
    table = upgraded_rows(event.name, table, about["format"])
    starts = accumulate(about["rows"], initial=0)
    return [
        event.from_arrow({**about["header"], "block": block}, table.slice(start, rows))
        for block, (start, rows) in enumerate(zip(starts, about["rows"], strict=False))
    ]
