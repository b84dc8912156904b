"""The order of a run's steps, and the events that each one consists of."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from recloop_schemas.events.blocks import Event, Series
from recloop_schemas.events.types import Started, StepKind

HISTORY = (
    Series("items", "train", 0),
    *(Series(name, split, 0) for split in ("train", "test") for name in ("sessions", "plays")),
)
"""The series of the `history` topic. Each has at least one block, if only an empty one."""

MOST_BLOCK_ITEMS = 1_250_000
"""Long playlists make for fewer rows in a block, which must fit in a Kafka record."""


class Step(NamedTuple):
    """A round, or the probe or accuracy test of an iteration. Each closes before the next opens."""

    kind: StepKind
    number: int

    @classmethod
    def of(cls, event: Event) -> "Step":
        return cls(event.kind, event.number)  # type: ignore[arg-type]

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"


@dataclass(frozen=True)
class Schedule:
    """More rounds only add steps at the end, so extending a run only appends to its log."""

    started: Started

    def steps(self, rounds: int) -> Iterator[Step]:
        for done in range(rounds + 1):
            if done:
                yield Step("round", done)
            iteration, into_day = divmod(done, self.started.settings.retraining.every)
            if not into_day:
                yield Step("probe", iteration)
                if self.started.questions:
                    yield Step("accuracy", iteration)

    def is_finished(self, closed: Container[Step], rounds: int | None) -> bool:
        """Whether a run with these steps closed has reached its goal. One with no goal yet has not."""
        return rounds is not None and all(step in closed for step in self.steps(rounds))

    def is_due(self, step: Step, rounds: int) -> bool:
        """Whether a run of that many rounds has the step."""
        return self.rounds_before(step) + (step.kind == "round") <= rounds

    def rounds_before(self, step: Step) -> int:
        return (
            step.number - 1 if step.kind == "round" else step.number * self.started.settings.retraining.every
        )

    def night(self, step: Step) -> int:
        """The night whose model answers the step."""
        retraining = self.started.settings.retraining
        return 0 if retraining.mode == "never" else self.rounds_before(step) // retraining.every

    def blocks(self, step: Step) -> int:
        rows = self.started.questions if step.kind == "accuracy" else self.started.listeners
        return -(-rows // self.block_rows)

    @property
    def block_rows(self) -> int:
        settings = self.started.settings
        widest = max(settings.playlist.length, settings.accuracy.length, 2 * settings.listening.listens)
        return min(settings.block_size, MOST_BLOCK_ITEMS // (settings.seeds.length + widest))

    @property
    def publishes_exposure(self) -> bool:
        return self.started.settings.rerank.reads_exposure

    @staticmethod
    def playlists(step: Step) -> Series:
        return Series("answers" if step.kind == "accuracy" else "recommendations", *step)

    def series(self, step: Step) -> list[Series]:
        """What the log holds of a closed step, in the order in which it arises."""
        names = ["questions", "answers"] if step.kind == "accuracy" else ["seeds", "recommendations"]
        if step.kind == "round":
            names += ["listens", "exposure"] if self.publishes_exposure else ["listens"]
        return [Series(name, *step) for name in names]
