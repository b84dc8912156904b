"""From a folder into Kafka. It is how every run gets there, whether new, interrupted or finished."""

from recloop_schemas.errors import InputError
from recloop_schemas.events.schedule import HISTORY, Step
from recloop_schemas.events.types import Closed, Goal, Playlists, Started
from recloop_streams.checkpoints import FolderCheckpoints
from recloop_streams.folder import RunFolder
from recloop_streams.kafka.log import KafkaLog
from recloop_streams.kafka.models import chunks


async def claim_name(log: KafkaLog, started: Started, rounds: int | None = None) -> None:
    """Take the log's name, unless another run has it. A new run gives `rounds`, which must not be passed."""
    if not any(isinstance(event, Started) for event in await log.read("control")):
        # Two runs may both find the name free. The first in the log has it.
        await log.publish([started], first_wins=True)
    control = await log.read("control")
    holder = next(event for event in control if isinstance(event, Started))
    goal = max((event.number for event in control if isinstance(event, Goal)), default=0)
    difference = holder.difference(started.settings, started.data, started.plugins)
    if difference or (rounds is not None and goal > rounds):
        raise InputError(
            f"the name {log.name} is taken on {log.broker.address} by a run with "
            f"{difference or f'{goal} rounds'}; choose another --name"
        )


async def upload(log: KafkaLog, folder: RunFolder) -> None:
    """Publish what the folder has and the log lacks. It can be cut off at any point and called again.

    The name must have been claimed for this run.
    """
    control = await log.read("control")
    # 1. The history. A goal in the log means that it is all there.
    if fresh := not any(isinstance(event, Goal) for event in control):
        await log.publish(block for series in HISTORY for block in folder.read(series))
    # 2. Each step, answers before requests, so that a running service cannot get its own answer in first.
    closed = {Step.of(event) for event in control if isinstance(event, Closed)}
    steps = [step for step in folder.closed() if step not in closed]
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
