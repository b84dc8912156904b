"""The runs that a broker holds, and the way to be rid of one."""

from pathlib import Path
from typing import Any

from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.events.schedule import Schedule, Step
from recloop_schemas.events.types import Closed, Goal, Started
from recloop_services.event_loop import wait_for
from recloop_services.runners.kafka.runner import KafkaRunner
from recloop_streams.damage import find_damage
from recloop_streams.folder import PLACEMENT, RunFolder
from recloop_streams.kafka import topics
from recloop_streams.kafka.connection import FIRST_CONTACT, Broker
from recloop_streams.kafka.log import KafkaLog
from recloop_streams.writer import FolderWriter

COLUMNS = ("name", "state", "rounds_done", "rounds", "algorithm")


def list_runs(address: str) -> list[dict[str, Any]]:
    broker, rows = Broker(address), []

    async def job() -> None:
        await broker.reach(FIRST_CONTACT)
        for name in sorted(await topics.runs(broker)):
            started, goal, closed = await _control(broker, name)
            is_done = started and Schedule(started).is_finished(closed, goal)
            state = "finished" if is_done else "unfinished" if started else "incomplete"
            done = sum(step.kind == "round" for step in closed)
            algorithm = started and started.settings.algorithm.name
            rows.append(dict(zip(COLUMNS, (name, state, done, goal, algorithm), strict=True)))

    wait_for(job())
    return rows


def delete_run(address: str, run: Path) -> str:
    """Delete the topics of the folder's run, unless anything would be lost with them. Gives its name."""
    folder, broker = RunFolder(run), Broker(address)
    if not (placed := KafkaRunner.last_of(run)):
        raise InputError(f"the run in {run} is not on Kafka")
    if not folder.finished or find_damage(folder):
        raise InputError(f"the run in {run} is unfinished or damaged, so its topics stay; resume it first")

    async def job() -> None:
        await broker.reach(FIRST_CONTACT)
        if placed.name not in await topics.runs(broker):
            raise InputError(f"the broker at {address} has no run named {placed.name}")
        started, goal, _ = await _control(broker, placed.name)
        ours = folder.started
        if started and (
            started.difference(ours.settings, ours.data, ours.plugins) or (goal or 0) > folder.goal
        ):
            raise InputError(
                f"{placed.name} on the broker is another or a longer run than {run}, so its topics stay"
            )
        await topics.delete(broker, placed.name)

    with FolderWriter(run):
        wait_for(job())
        (run / PLACEMENT).unlink()
    return placed.name


async def _control(broker: Broker, name: str) -> tuple[Started | None, int | None, set[Step]]:
    """Nothing, for a run that lacks a topic or cannot be read."""
    try:
        async with KafkaLog.open(broker, name, "refuse") as log:
            events = await log.read("control")
    except (InputError, DamagedLogError):
        events = []
    return (
        next((event for event in events if isinstance(event, Started)), None),
        max((event.number for event in events if isinstance(event, Goal)), default=None),
        {Step.of(event) for event in events if isinstance(event, Closed)},
    )
