"""Events as plain rows with the user's own ids, from a folder or from Kafka."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from recloop.configure import PathLike
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Block, Event
from recloop_schemas.events.schedule import HISTORY
from recloop_schemas.events.types import EVENT_TYPES, Closed, Goal, Opened, Started
from recloop_services.runners.kafka.event_loop import wait_for
from recloop_services.runners.kafka.runner import KafkaRunner
from recloop_streams.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd

Row: TypeAlias = dict[str, Any]

NAMES = [
    name for name, event in EVENT_TYPES.items() if event.topic not in ("models", "status") and event != Opened
]
BY_DEFAULT = [name for name in NAMES if EVENT_TYPES[name].topic != "history"]


def tail(run: PathLike, *, events: str | Sequence[str] = (), broker: str | None = None) -> "pd.DataFrame":
    """The rows of the events with these names, so far. With a `broker`, `run` is the run's name there.

    The columns are `event`, `kind` and `number`, and then those of each event, such as `listens`.
    """
    import pandas as pd

    rows: list[Row] = []
    each_event(run, [events] if isinstance(events, str) else events, broker, rows.extend, follow=False)
    return pd.DataFrame(rows)


def each_event(
    run: PathLike,
    names: Sequence[str],
    broker: str | None,
    take: Callable[[list[Row]], object],
    *,
    follow: bool,
) -> None:
    """Give `take` the rows of each event. With `follow`, go on until the run is finished."""
    if unknown := [name for name in names if name not in NAMES]:
        raise InputError(f"there is no event '{unknown[0]}'; choose from {', '.join(NAMES)}")
    names = names or BY_DEFAULT
    if broker:
        wait_for(_from_kafka(str(run), broker, names, take, follow))
        return
    folder = RunFolder(run)
    ids = Ids(folder.dataset)
    for event in folder.events(*names, follow=follow):
        take(ids.rows(event))


class Ids:
    """Each id is made a Python string once, and rows share it."""

    def __init__(self, dataset: Dataset) -> None:
        self._items, self._train, self._test = (
            ids.to_numpy(zero_copy_only=False)
            for ids in (dataset.catalogue.table["item_id"], dataset.train.ids, dataset.test.ids)
        )

    def rows(self, event: Event) -> list[Row]:
        """One row for each listener, session, play or item, and one for an event that has none."""
        head = {"event": event.name, "kind": event.kind, "number": event.number}
        if not isinstance(event, Block):
            return [head | event.model_dump(mode="json", exclude={"block", "blocks"})]
        sessions = self._test if event.kind in ("test", "accuracy") else self._train
        columns: dict[str, list[Any]] = {name: [value] * event.rows for name, value in head.items()}
        for name, column in zip(event.layout.names, event.columns(), strict=True):
            if name in ("item", "listener", "session"):
                columns[f"{name}_id"] = (self._items if name == "item" else sessions)[column].tolist()
            elif name == "user":
                columns["user_id"] = [number or None for number in column.tolist()]
            elif name in ("seed", "playlist", "listens"):
                columns[name] = Ragged(column.offsets, self._items[column.values]).tolist()
            elif isinstance(column, pa.Array):
                columns[name] = column.to_pylist(maps_as_pydicts="strict")
            elif name in ("fit", "kept"):  # JSON has no NaN.
                columns[name] = pa.array(column, from_pandas=True).to_pylist()
            else:
                columns[name] = column.tolist()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


async def _from_kafka(
    name: str, broker: str, names: Sequence[str], take: Callable[[list[Row]], object], follow: bool
) -> None:
    from recloop_schemas.events.history import dataset_from
    from recloop_services.coordinator import Coordinator
    from recloop_streams.block_assembler import BlockAssembler

    async with KafkaRunner.of(Path(), broker, name).open("refuse") as log:
        coordinator, assembler = Coordinator(await log.started()), BlockAssembler()
        history = {
            event.series: whole for event in await log.read("history") if (whole := assembler.add(event))
        }
        if len(history) < len(HISTORY):
            raise InputError(f"the history of {name} has not reached {broker} yet")
        ids = Ids(dataset_from(history))

        def show(events: list[Event]) -> None:
            for event in events:
                if isinstance(event, Goal | Closed):
                    coordinator.follow(event)
                if event.name in names:
                    take(ids.rows(event))

        async with log.reader(*{Started.topic, *(EVENT_TYPES[name].topic for name in names)}) as reader:
            async for events in reader.backlog():
                show(events)
            while follow and not coordinator.finished:
                show(await reader.poll())
            if follow:
                async for events in reader.backlog():
                    show(events)
