"""Print what is listened to in a run on Kafka, with aiokafka and pyarrow alone.

usage: python read_listens.py HOST:PORT NAME
"""

import asyncio
import json
import sys

import pyarrow as pa
from aiokafka import AIOKafkaConsumer


async def blocks(broker, topic):
    """The name, fields and rows of each event that the topic holds now."""
    seen = set()
    async with AIOKafkaConsumer(topic, bootstrap_servers=broker, auto_offset_reset="earliest") as consumer:
        for partition, end in (await consumer.end_offsets(list(consumer.assignment()))).items():
            while await consumer.position(partition) < end:
                record = await consumer.getone(partition)
                if record.key not in seen:  # Delivery is at least once, and copies share their key.
                    seen.add(record.key)
                    table = pa.ipc.open_stream(record.value).read_all()
                    fields = json.loads(table.schema.metadata[b"recloop"])
                    yield dict(record.headers)["event"].decode(), fields, table.to_pylist()


async def main(broker, name):
    items, listeners = {}, {}
    async for event, fields, rows in blocks(broker, f"recloop.{name}.history"):
        if event == "items":
            items |= {row["item"]: row["item_id"] for row in rows}
        elif event == "sessions" and fields["kind"] == "train":
            listeners |= {row["session"]: row["session_id"] for row in rows}
    async for _, fields, rows in blocks(broker, f"recloop.{name}.listens"):
        for row in rows:
            listens = [items[item] for item in row["listens"]]
            print(
                json.dumps(
                    {"round": fields["number"], "listener_id": listeners[row["listener"]], "listens": listens}
                )
            )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
