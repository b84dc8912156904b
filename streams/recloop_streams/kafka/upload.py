"""From a folder into Kafka. It is how every run gets there, whether new, interrupted or finished."""

from collections import Counter

from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Topic
from recloop_schemas.events.schedule import HISTORY, Step
from recloop_schemas.events.types import EVENT_TYPES, Closed, Exposure, Goal, Playlists, Started
from recloop_streams.checkpoints import FolderCheckpoints
from recloop_streams.folder import RunFolder
from recloop_streams.kafka.log import KafkaLog
from recloop_streams.kafka.models import chunks


async def claim_name(log: KafkaLog, started: Started, *, is_new: bool = False) -> None:
    """Take the log's name, unless another run has it.

    A new run never takes over one that has begun, however alike: a plug-in's data or a server may have
    changed.
    """
    if not any(isinstance(event, Started) for event in await log.read("control")):
        # Two runs may both find the name free. The first in the log has it.
        await log.publish([started], first_wins=True)
    control = await log.read("control")
    holder = next(event for event in control if isinstance(event, Started))
    difference = holder.difference(started.settings, started.data, started.plugins)
    if difference or (is_new and any(isinstance(event, Goal) for event in control)):
        raise InputError(
            f"the name {log.name} is taken on {log.broker.address} by "
            f"{f'a run with {difference}' if difference else 'an earlier run'}; choose another --name"
        )


async def upload(log: KafkaLog, folder: RunFolder) -> None:
    """Publish what the folder has and the log lacks. It can be cut off at any point and called again.

    The name must have been claimed for this run.
    """
    control, sizes = await log.read("control"), await log.sizes()
    # 1. The history. A goal in the log means that it is all there, unless its topic has been deleted since.
    if fresh := not (any(isinstance(event, Goal) for event in control) and sizes["history"]):
        await log.publish(block for series in HISTORY for block in folder.read(series))
    # 2. Each step, answers before requests, so that a running service cannot get its own answer in first.
    closed = {Step.of(event) for event in control if isinstance(event, Closed)}
    due = Counter[Topic]()
    for step in closed:
        for series in folder.schedule.series(step):
            due[EVENT_TYPES[series.name].topic] += (
                1 if series.name == Exposure.name else folder.schedule.blocks(step)
            )
    refill = any(sizes[topic] < count for topic, count in due.items())
    steps = [step for step in folder.closed() if refill or step not in closed]
    for step in steps:
        for series in reversed(folder.schedule.series(step)):
            blocks = folder.read(series)
            await log.publish(blocks, first_wins=isinstance(blocks[0], Playlists))
        await log.publish([Closed(kind=step.kind, number=step.number)])
    # 3. The weights, which spare the recommender the nights before, or a study's shared first training.
    night = folder.schedule.night(steps[-1]) if steps else 0
    if (fresh or steps) and (kept := FolderCheckpoints(folder.path).latest(night)):
        await log.publish(chunks(*kept))
    # 4. The goals, which set the coordinator going.
    await log.publish(goal for goal in folder.goals() if goal not in control)
