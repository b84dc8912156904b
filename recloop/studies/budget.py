"""What a study will cost, and how many of its runs can take place at once."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import TYPE_CHECKING, NamedTuple

from recloop.configure import Plan
from recloop.sizes import needs, size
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
SLOWER_WITH_TASTE = 2


class Cost(NamedTuple):
    seconds: float  # on one core
    disk: float
    memory: float
    first_training: float = 0  # more seconds, but only for one of the runs that share a first model
    card_memory: float = 0
    takes_spare_cores: bool = False

    def duration(self, *, trains_first: bool, cores: int) -> float:
        """Of a run that has so many cores to itself."""
        seconds = self.seconds + self.first_training * trains_first
        return seconds / cores if self.takes_spare_cores else seconds


class Capacity(NamedTuple):
    cores: int
    free_memory: float
    most_memory: float  # for one run
    is_local: bool


class Budget(NamedTuple):
    jobs: int  # handed out at a time
    at_once: int
    threads: int  # that a run asks for
    cores_per_run: int  # that it may use if it asks for none
    seconds: float
    disk: float
    guessed: bool  # The speed of the user's own code is unknown.
    cards: list[int]  # a GPU for each job, if any run uses one

    def __str__(self) -> str:
        time = f"{'at least' if self.guessed else 'roughly'} {spoken(self.seconds)}"
        return f"{self.at_once} at a time: {time}, and {size(self.disk)} of disk"


def budget(
    left: Mapping[str, float],
    runs: Sequence[PlannedRun],
    inputs: Mapping[DataSettings, Input],
    jobs: int | None,
    capacity: Capacity,
) -> Budget:
    """For the runs, of each of which a share is `left` to do."""
    trials: dict[str, DurationEstimate] = {}
    by_arm = {
        arm: _cost(plan, inputs[plan.data].dataset, trials)
        for arm, plan in {r.arm: r.plan for r in runs}.items()
    }
    cores = capacity.cores
    threads = max(getattr(run.plan.settings.algorithm, "threads", None) or 1 for run in runs)
    cards = _cards(runs, max(cost.card_memory for cost in by_arm.values())) if capacity.is_local else []
    if capacity.is_local and not jobs:
        fit = int(capacity.free_memory // max(cost.memory for cost in by_arm.values()))
        jobs = max(1, min(cores // threads, fit, len(cards) or cores))
    jobs = min(len(runs), jobs or len(runs))  # A cluster queues them, and may grow for them.
    training = set({(first_model(run.plan.settings), run.plan.data): run.name for run in runs}.values())
    cores_per_run = max(1, cores // jobs) if capacity.is_local else 1
    seconds = [
        by_arm[run.arm].duration(trains_first=run.name in training, cores=cores_per_run) * left[run.name]
        for run in runs
    ]
    return Budget(
        jobs,
        jobs if capacity.is_local else min(jobs, cores),
        threads,
        cores_per_run,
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
    settings, (slots, disk, memory) = plan.settings, needs(plan, dataset)
    seconds = SECONDS_PER_RUN + SECONDS_PER_SLOT * slots * (SLOWER_WITH_TASTE if settings.has_taste else 1)
    if isinstance(settings.algorithm, NeuralSettings):
        from recloop_recommenders.algorithms.neural import estimate

        trial = repr((first_model(settings), settings.retraining, settings.listening, plan.rounds, plan.data))
        if trial not in trials:
            # Alone it would take all the cores, which in a study it must share.
            limited = settings.algorithm.model_copy(update={"threads": settings.algorithm.threads or 1})
            trials[trial] = estimate(settings.model_copy(update={"algorithm": limited}), dataset, plan.rounds)
        first, card = trials[trial].first_training, trials[trial].card_memory
        spreads = not (card or settings.algorithm.threads)
        return Cost(seconds + trials[trial].seconds - first, disk, memory, first, card, spreads)
    return Cost(seconds, disk, memory)
