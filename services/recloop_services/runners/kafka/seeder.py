"""The seeder on Kafka."""

from recloop_schemas.events.blocks import Event
from recloop_schemas.events.types import Opened, Started
from recloop_services.runners.kafka.process import Process
from recloop_services.runners.kafka.worker import Logic, ServiceWorker
from recloop_services.seeder import Seeder
from recloop_streams.kafka import codec


class SeederWorker(ServiceWorker):
    requests = "control"

    def build(self) -> Logic:
        return Seeder(self.state)

    async def request(self, record: codec.Record) -> Event | None:
        return event if isinstance(event := codec.decode(record), Opened) else None


async def serve(process: Process, started: Started) -> None:
    await SeederWorker(process, started).run()
