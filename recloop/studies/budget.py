"""What a study will cost, and how many of its runs the machine can take at once."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import loky
import psutil

from recloop.configure import Plan
from recloop.sources import Input
from recloop.studies.design import PlannedRun
from recloop.studies.first_model import first_model
from recloop_recommenders.plugins.loading import outside_names
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.settings.data import DataSettings
from recloop_schemas.settings.neural import NeuralSettings
from recloop_schemas.text import spoken

if TYPE_CHECKING:
    from recloop_recommenders.algorithms.neural import DurationEstimate

# Fitted to SKNN on #nowplaying and on synthetic logs, on one core of an AMD EPYC.
SECONDS_PER_RUN, SECONDS_PER_SLOT, SECONDS_TO_START = 0.7, 0.2e-6, 5
BYTES_PER_PROCESS, BYTES_PER_PLAY, BYTES_PER_ITEM = 0.6e9, 20, 500
BYTES_FOR_TORCH = 0.6e9


class Cost(NamedTuple):
    seconds: float  # on one core
    disk: float
    memory: float
    first_training: float = 0  # more seconds, but only for one of the runs that share a first model
    card_memory: float = 0


class Budget(NamedTuple):
    jobs: int
    seconds: float
    disk: float
    guessed: bool  # The speed of the user's own code is unknown.
    cards: list[int]  # a GPU for each job, if any run uses one

    def __str__(self) -> str:
        time = f"{'at least' if self.guessed else 'roughly'} {spoken(self.seconds)}"
        return f"{self.jobs} at a time: {time}, and {size(self.disk)} of disk"


def size(amount: float) -> str:
    return f"{amount / 1e9:,.1f} GB" if amount >= 1e9 else f"{math.ceil(amount / 1e6)} MB"


def budget(
    left: Mapping[str, float],
    runs: Sequence[PlannedRun],
    inputs: Mapping[DataSettings, Input],
    jobs: int | None,
) -> Budget:
    """For the runs, of each of which a share is `left` to do."""
    trials: dict[str, DurationEstimate] = {}
    by_arm = {
        arm: _cost(plan, inputs[plan.data].dataset, trials)
        for arm, plan in {r.arm: r.plan for r in runs}.items()
    }
    cores = loky.cpu_count()
    threads = max(getattr(run.plan.settings.algorithm, "threads", None) or 1 for run in runs)
    fit = int(_free_memory() // max(cost.memory for cost in by_arm.values()))
    cards = _cards(runs, max(cost.card_memory for cost in by_arm.values()))
    jobs = max(1, min(len(runs), jobs or min(cores // threads, fit, len(cards) or cores)))
    training = set({(first_model(run.plan.settings), run.plan.data): run.name for run in runs}.values())
    seconds = [
        (by_arm[run.arm].seconds + by_arm[run.arm].first_training * (run.name in training)) * left[run.name]
        for run in runs
    ]
    return Budget(
        jobs,
        SECONDS_TO_START + max(*seconds, sum(seconds) / min(jobs, cores)),
        sum(by_arm[run.arm].disk * left[run.name] for run in runs),
        any(outside_names(run.plan.settings) for run in runs),
        list(islice(cycle(cards), jobs)),
    )


def _cards(runs: Sequence[PlannedRun], need: float) -> list[int]:
    """A GPU for each run that fits at once, and at least one."""
    if not need:
        return []
    from recloop_recommenders.algorithms.neural.devices import room_on_cards

    devices = {getattr(run.plan.settings.algorithm, "device", "") for run in runs}
    named = {int(device.removeprefix("cuda:")) for device in devices if device.startswith("cuda:")}
    room = room_on_cards(need)
    if named:  # All of the runs at a time could be on any one of them.
        room = min(([card] * room.count(card) for card in sorted(named)), key=len)
    return room or [min(named, default=0)]


def _cost(plan: Plan, dataset: Dataset, trials: "dict[str, DurationEstimate]") -> Cost:
    """`trials` remembers the estimates for neural models, since each takes a few seconds."""
    settings, items, real = plan.settings, len(dataset.catalogue), len(dataset.train.plays.values)
    sessions = len(dataset.train) * settings.listening.share * plan.rounds
    playlists = sessions + (len(dataset.train) + len(dataset.test)) * (
        plan.rounds // settings.retraining.every + 1
    )
    slots, listens = playlists * settings.playlist.length, sessions * settings.listening.listens
    numbers = slots + listens + 3 * playlists * settings.seeds.length + 4 * real
    seconds = SECONDS_PER_RUN + SECONDS_PER_SLOT * slots
    disk = numbers * max(1, math.log2(items) / 8) + 40_000 * (plan.rounds + 1)
    memory = BYTES_PER_PROCESS + BYTES_PER_PLAY * (real + listens) + BYTES_PER_ITEM * items
    if isinstance(settings.algorithm, NeuralSettings):
        from recloop_recommenders.algorithms.neural import estimate

        trial = repr((first_model(settings), settings.retraining, sessions, listens, plan.data))
        if trial not in trials:
            trials[trial] = estimate(settings, dataset, plan.rounds)
        weights = 3 * 4 * items * settings.algorithm.units  # float32, with the optimiser's two moments
        first = trials[trial].first_training
        seconds += trials[trial].seconds - first
        memory += BYTES_FOR_TORCH + 3 * weights
        return Cost(seconds, disk + 2 * weights, memory, first, trials[trial].card_memory)
    return Cost(seconds, disk, memory)


def _free_memory() -> float:
    free = float(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # Outside a container there is no such limit.
        free = min(
            free, int(Path("/sys/fs/cgroup/memory.max").read_text()) - psutil.Process().memory_info().rss
        )
    return free
