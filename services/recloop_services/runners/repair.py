"""Recomputes the lost or changed files of a folder's log from those before them."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from recloop_schemas.errors import DamagedLogError, RedoNeededError
from recloop_schemas.events.blocks import Series, digest_of
from recloop_schemas.events.schedule import HISTORY, Schedule
from recloop_schemas.events.types import Goal
from recloop_schemas.text import counted, printable
from recloop_services.runners.protocol import Watcher, announce
from recloop_services.runners.simulation import Simulation, blocks_of
from recloop_streams import parquet
from recloop_streams.checkpoints import FolderCheckpoints
from recloop_streams.damage import Damage
from recloop_streams.folder import RunFolder, file_name
from recloop_streams.writer import FolderWriter


def repair(writer: FolderWriter, damage: Sequence[Damage], watcher: Watcher) -> None:
    """Only what equals the events that were logged is written. Anything else raises `RedoNeededError`."""
    folder = RunFolder(writer.path)
    lost = {series: fault for series, fault in damage if series.name != Goal.name}
    for series, fault in damage:
        if series.name == Goal.name:
            writer.add_goal(Goal(number=series.number))
            watcher.say(f"Restored the goal of {counted(series.number, 'round')}: {printable(fault)}")
    simulation = Simulation(folder, FolderCheckpoints(folder.path, read_only=True), watcher.note)
    closed = folder.closed()
    for done, step in enumerate(closed):
        if not lost:
            return
        whole = folder.schedule.series(step)
        if not (faults := {series: lost.pop(series) for series in whole if series in lost}):
            simulation.skip(step)
            continue
        announce(watcher, folder.schedule, closed, done)
        events = simulation.simulate(
            step, () if Schedule.playlists(step) in faults else simulation.logged_playlists(step)
        )
        for series, fault in faults.items():
            if _logged_content(folder, series) not in (None, digest_of(blocks_of(series, events))):
                raise RedoNeededError(f"{fault}, and recomputing does not give the {series} that were logged")
        kept = {file_name(series): folder.checksums(series) for series in whole if series not in faults}
        writer.close_step(step, folder.goal, [blocks_of(series, events) for series in faults], kept)
        for fault in dict.fromkeys(faults.values()):
            watcher.say(f"Recomputed {step}: {printable(fault)}")


def require_history(damage: Sequence[Damage]) -> None:
    if fault := next((fault for series, fault in damage if series in HISTORY), None):
        raise DamagedLogError(
            f"{fault}. The real log cannot be recomputed: "
            "restore the file from a copy, or run again in a new folder"
        )


def _logged_content(folder: RunFolder, series: Series) -> str | None:
    """The hash that the receipt gives or, if that is what was lost, that of the file as it lies."""
    with suppress(DamagedLogError):
        return folder.checksums(series).content
    with suppress(OSError, ValueError, pa.ArrowException):
        return digest_of(parquet.decode(folder.file(series).read_bytes()))
    return None
