"""The listener on Kafka."""

from recloop_schemas.events.blocks import Event, Series
from recloop_schemas.events.types import Recommendations, Started
from recloop_services.listener import Listener
from recloop_services.runners.kafka.process import Process
from recloop_services.runners.kafka.worker import Logic, ServiceWorker
from recloop_streams.kafka import codec
from recloop_streams.kafka.reader import Reader


class ListenerWorker(ServiceWorker):
    requests = "recommendations"

    def __init__(self, process: Process, started: Started) -> None:
        super().__init__(process, started)
        self._playlists: Reader | None = None
        self._first: dict[tuple[Series, int], Event] = {}

    def build(self) -> Logic:
        return Listener(self.state)

    async def request(self, record: codec.Record) -> Event | None:
        event = codec.decode(record)
        if not isinstance(event, Recommendations) or event.kind != "round":
            return None
        return await self._first_copy(event) if codec.first_wins(record) else event

    async def _first_copy(self, copy: Event) -> Event | None:
        """The playlists that count, which may lie before the point at which this replica took over."""
        while copy.identity not in self._first and not self.is_past(copy):
            self._playlists = self._playlists or await self.resources.enter_async_context(
                self.log.reader(self.requests)
            )
            arrived = {event.identity: event for event in await self._playlists.poll()}
            self._first = {
                key: event for key, event in (self._first | arrived).items() if not self.is_past(event)
            }
        return self._first.get(copy.identity)


async def serve(process: Process, started: Started) -> None:
    await ListenerWorker(process, started).run()
