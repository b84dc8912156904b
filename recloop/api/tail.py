"""Events as plain rows with the user's own ids, from a folder or from Kafka."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from recloop_schemas.data.dataset import Dataset
from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Block, Event
from recloop_schemas.events.schedule import HISTORY
from recloop_schemas.events.types import EVENT_TYPES, Closed, Goal, Opened, Started
from recloop_schemas.files import PathLike
from recloop_services.event_loop import wait_for
from recloop_services.runners.kafka.runner import KafkaRunner
from recloop_streams.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = pa.Table | dict[str, Any]
"""Those of a block, or the single one of any other event."""

NAMES = [
    name for name, event in EVENT_TYPES.items() if event.topic not in ("models", "status") and event != Opened
]
BY_DEFAULT = [name for name in NAMES if EVENT_TYPES[name].topic != "history"]


def tail(run: PathLike, *, events: str | Sequence[str] = (), broker: str | None = None) -> "pd.DataFrame":
    """The rows of the events with these names, so far. With a `broker`, `run` is the run's name there.

    The columns are `event`, `kind` and `number`, and then those of each event, such as `listens`.
    """
    import pandas as pd

    def frame(rows: Rows) -> pd.DataFrame:
        if isinstance(rows, dict):
            return pd.DataFrame([rows])
        plain: pd.DataFrame = rows.to_pandas(maps_as_pydicts="strict")
        lists = [field.name for field in rows.schema if pa.types.is_list(field.type)]
        return plain.assign(**{name: [cell.tolist() for cell in plain[name]] for name in lists})

    frames: list[pd.DataFrame] = []
    names = [events] if isinstance(events, str) else events
    each_event(run, names, broker, lambda rows: frames.append(frame(rows)), follow=False)
    return pd.concat(frames or [pd.DataFrame()], ignore_index=True)


def each_event(
    run: PathLike,
    names: Sequence[str],
    broker: str | None,
    take: Callable[[Rows], object],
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
    for event in folder.events(*names, follow=follow):
        take(with_ids(event, folder.dataset))


def with_ids(event: Event, dataset: Dataset) -> Rows:
    """One row for each listener, session, play or item, and one for an event that has none."""
    head = {"event": event.name, "kind": event.kind, "number": event.number}
    if not isinstance(event, Block):
        return head | event.model_dump(mode="json", exclude={"block", "blocks"})
    items = dataset.catalogue.table["item_id"].combine_chunks()
    sessions = (dataset.test if event.kind in ("test", "accuracy") else dataset.train).ids
    columns = {name: pa.repeat(value, event.rows) for name, value in head.items()}
    for name, column in zip(event.layout.names, event.to_arrow().columns, strict=True):
        if name in ("item", "listener", "session"):
            columns[f"{name}_id"] = (items if name == "item" else sessions).take(column)
        elif name == "user":
            columns["user_id"] = pa.array(column.to_numpy(), pa.int64(), mask=column.to_numpy() == 0)
        elif name in ("seed", "playlist", "listens"):
            columns[name] = pa.ListArray.from_arrays(column.offsets, items.take(column.values))
        elif pa.types.is_floating(column.type):  # JSON has no NaN.
            columns[name] = pa.array(column.to_numpy().astype(float), from_pandas=True)
        else:
            columns[name] = column.cast(pa.int64()) if column.type == pa.int32() else column
    return pa.table(columns)


async def _from_kafka(
    name: str, broker: str, names: Sequence[str], take: Callable[[Rows], object], follow: bool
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
        dataset = dataset_from(history)

        def show(events: list[Event]) -> None:
            for event in events:
                if isinstance(event, Goal | Closed):
                    coordinator.follow(event)
                if event.name in names:
                    take(with_ids(event, dataset))

        async with log.reader(*{Started.topic, *(EVENT_TYPES[name].topic for name in names)}) as reader:
            async for events in reader.backlog():
                show(events)
            while follow and not coordinator.finished:
                show(await reader.poll())
            if follow:
                async for events in reader.backlog():
                    show(events)
