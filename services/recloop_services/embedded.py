"""The five services in one process, with the folder as their log."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from recloop_schemas.blocks import Event
from recloop_schemas.events import Closed, Exposure, Goal, Listens, Opened, Recommendations
from recloop_schemas.schedule import Step
from recloop_services.archiver import Archiver
from recloop_services.coordinator import Coordinator
from recloop_services.listener import Listener
from recloop_services.recommender import RecommenderService
from recloop_services.seeder import Seeder
from recloop_services.state import RunState
from recloop_streams.checkpoints import Checkpoints, FolderCheckpoints
from recloop_streams.folder import RunFolder
from recloop_streams.writer import FolderWriter

UNWRITTEN_STEPS = 3


class Watcher(Protocol):
    """Is told how a run is going."""

    def begin(self, step: Step, night: int, done: int, total: int) -> None:
        """A step opens, with `done` of the run's `total` steps closed."""

    def note(self, line: str) -> None:
        """A line on the training under way."""


def simulate(
    coordinator: Coordinator,
    state: RunState,
    recommend: Callable[..., Event],
    begin: Callable[[Step], None],
) -> Iterator[tuple[Step, list[Event]]]:
    """The loop: each step that is still to do, with the events that it gave rise to."""
    seeder, listener = Seeder(state), Listener(state)
    due = coordinator.advance()
    while step := coordinator.step:
        begin(step)
        events: list[Event] = []
        for opened in (event for event in due if isinstance(event, Opened)):
            seeds = seeder.handle(opened)
            playlists = recommend(seeds)  # The first request after a night retrains the model.
            events += [seeds, playlists]
            if isinstance(playlists, Recommendations) and step.kind == "round":
                events.append(listener.handle(playlists))
        _deliver(events, coordinator.follow)
        due = coordinator.advance()
        events += [event for event in due if not isinstance(event, Opened)]
        _deliver(events, state.follow)
        yield step, events


def restored_state(folder: RunFolder) -> RunState:
    """The state at the end of the folder's log."""
    state = RunState(folder.started, folder.dataset)
    _deliver(folder.events(Listens.name, Exposure.name, Closed.name), state.follow)
    return state


def carry_on(writer: FolderWriter, watcher: Watcher, checkpoints: Checkpoints | None = None) -> None:
    """Take the run in the writer's folder from wherever it stands to its goal."""
    folder = RunFolder(writer.path)
    coordinator, archiver = Coordinator(folder.started), Archiver(folder.started, writer)
    _deliver(folder.events(Goal.name, Closed.name), coordinator.follow)
    if archiver.finished:
        return
    state, steps = restored_state(folder), list(folder.schedule.steps(folder.goal))
    recommender = RecommenderService(state, checkpoints or FolderCheckpoints(folder.path), watcher.note)

    # Rounds are slower to write than to simulate, and the archiver catches up during the night.
    with ThreadPoolExecutor(1, "archiver") as background:
        writing: deque[Future[None]] = deque()

        def begin(step: Step) -> None:
            watcher.begin(step, folder.schedule.night(step), steps.index(step), len(steps))

        for _, events in simulate(coordinator, state, recommender.handle, begin):
            writing.append(background.submit(_deliver, events, archiver.follow))
            while writing and (writing[0].done() or len(writing) > UNWRITTEN_STEPS):
                writing.popleft().result()
        for write in writing:
            write.result()


def _deliver(events: Iterable[Event], follow: Callable[[Event], None]) -> None:
    for event in events:
        follow(event)
