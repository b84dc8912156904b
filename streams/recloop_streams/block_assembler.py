"""From events that come twice and in any order to whole series that come once."""

from typing import Any

from recloop_schemas.events.blocks import Event, Series


class BlockAssembler:
    """Collects blocks until their series is complete. A block that it has seen before is ignored."""

    def __init__(self) -> None:
        self._open: dict[Series, dict[int, Event]] = {}
        self._complete: set[Series] = set()

    def add(self, event: Event) -> list[Any] | None:
        """The series in block order, if this event is the one that completes it."""
        if event.series in self._complete:
            return None
        blocks = self._open.setdefault(event.series, {})
        blocks.setdefault(event.block, event)
        if len(blocks) < event.blocks or not all(block in blocks for block in range(event.blocks)):
            return None
        self._complete.add(event.series)
        del self._open[event.series]
        return [blocks[block] for block in range(event.blocks)]
