"""How much memory and disk a run will need, and whether the machine has them."""

import math
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from recloop.configure import Plan
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.errors import InputError
from recloop_schemas.settings.neural import NeuralSettings

# Fitted to SKNN on #nowplaying and on synthetic logs.
BYTES_PER_PROCESS, BYTES_PER_PLAY, BYTES_PER_ITEM, BYTES_FOR_TORCH = 0.6e9, 20, 500, 0.6e9
MOST_OVER = 3
"""A run is refused only if it needs this many times what there is, since the estimates are rough."""


class Needs(NamedTuple):
    slots: float
    """Of all playlists."""
    disk: float
    memory: float


def size(amount: float) -> str:
    return f"{amount / 1e9:,.1f} GB" if amount >= 1e9 else f"{math.ceil(amount / 1e6)} MB"


def needs(plan: Plan, dataset: Dataset) -> Needs:
    settings, items, real = plan.settings, len(dataset.catalogue), len(dataset.train.plays.values)
    length = min(settings.playlist.length, items)
    sessions = len(dataset.train) * settings.listening.share * plan.rounds
    playlists = sessions + (len(dataset.train) + len(dataset.test)) * (
        plan.rounds // settings.retraining.every + 1
    )
    slots, listens = playlists * length, sessions * min(settings.listening.listens, length)
    numbers = slots + listens + 3 * playlists * settings.seeds.length + 4 * real
    disk = numbers * max(1, math.log2(items) / 8) + 40_000 * (plan.rounds + 1)
    memory = BYTES_PER_PROCESS + BYTES_PER_PLAY * (real + listens) + BYTES_PER_ITEM * items
    if isinstance(settings.algorithm, NeuralSettings):
        weights = 3 * 4 * items * settings.algorithm.units  # float32, with the optimiser's two moments
        return Needs(slots, disk + 2 * weights, memory + BYTES_FOR_TORCH + 3 * weights)
    return Needs(slots, disk, memory)


def check_size(plan: Plan, dataset: Dataset, out: Path, total: float | None = None) -> None:
    """Refuse a run that plainly cannot fit, in this machine's memory unless another `total` is given."""
    _, disk, memory = needs(plan, dataset)
    if memory > MOST_OVER * (total := total or memory_limit()):
        units = " or algorithm.units" * isinstance(plan.settings.algorithm, NeuralSettings)
        raise InputError(
            f"this run would need about {size(memory)} of memory, and can have {size(total)}; "
            f"lower the rounds, listening.share or listening.listens{units}"
        )
    if disk > MOST_OVER * (free := free_disk(out)):
        raise InputError(
            f"this run would need about {size(disk)} in {out}, and {size(free)} are free; "
            "lower the rounds, listening.share or playlist.length, or raise retraining.every"
        )


def free_disk(folder: Path) -> float:
    return shutil.disk_usage(
        next(path for path in (folder, *folder.absolute().parents) if path.exists())
    ).free


def memory_limit() -> float:
    with suppress(OSError, ValueError):  # Outside a container there is no such limit.
        return min(psutil.virtual_memory().total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return psutil.virtual_memory().total


def free_memory() -> float:
    return min(psutil.virtual_memory().available, memory_limit() - psutil.Process().memory_info().rss)
