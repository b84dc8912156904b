"""The paper's loop, with the services in one process."""

from collections.abc import Sequence
from functools import cached_property

from recloop_recommenders.protocol import Notify
from recloop_schemas.events.blocks import Block, Event, Series
from recloop_schemas.events.schedule import Schedule, Step
from recloop_schemas.events.types import Closed, Exposure, Goal, Listens, Opened, Playlists, Recommendations
from recloop_services.coordinator import Coordinator
from recloop_services.listener import Listener
from recloop_services.recommender import RecommenderService
from recloop_services.seeder import Seeder
from recloop_services.state import RunState
from recloop_streams.checkpoints import Checkpoints
from recloop_streams.folder import RunFolder


class Simulation:
    """Goes through a folder's run from its first step. Each step is simulated, or skipped as logged."""

    def __init__(self, folder: RunFolder, checkpoints: Checkpoints | None, notify: Notify) -> None:
        self.folder, self._checkpoints, self._notify = folder, checkpoints, notify
        self.state, self._coordinator = RunState(folder.started, folder.dataset), Coordinator(folder.started)
        self._coordinator.follow(Goal(number=folder.goal))
        self._seeder = Seeder(self.state)

    def simulate(self, step: Step, logged: Sequence[Playlists] = ()) -> list[Event]:
        """The events of the next round, probe or accuracy test. `logged` playlists replace the model's."""
        if not logged:
            self.recommender.retrain(self.state.schedule.night(step))  # Night: learn from the day before.
        events: list[Event] = []
        for block in self._coordinator.missing():
            seeds = self._seeder.handle(block)  # Seed
            playlists = logged[block.block] if logged else self.recommender.handle(seeds)  # Playlist
            events += [seeds, playlists]
            if step.kind == "round" and isinstance(playlists, Recommendations):
                events.append(self._listener.handle(playlists))  # Listening
        return self._close(events)

    def skip(self, step: Step) -> None:
        """Learn from the log what the next step, a closed one, has changed."""
        for series in self.state.schedule.series(step):
            for block in self.folder.read(series) if series.name in (Listens.name, Exposure.name) else ():
                self.state.follow(block)
        for follower in (self.state, self._coordinator):
            follower.follow(Closed(kind=step.kind, number=step.number))

    def logged_playlists(self, step: Step) -> list[Playlists]:
        return [block for block in self.folder.read(Schedule.playlists(step)) if isinstance(block, Playlists)]

    # These two import plug-ins, so they are built only if they are asked something.
    @cached_property
    def recommender(self) -> RecommenderService:
        return RecommenderService(self.state, self._checkpoints, self._notify)

    @cached_property
    def _listener(self) -> Listener:
        return Listener(self.state)

    def _close(self, events: list[Event]) -> list[Event]:
        for event in events:
            self._coordinator.follow(event)
        events += [event for event in self._coordinator.advance() if not isinstance(event, Opened)]
        for event in events:
            self.state.follow(event)
        return events


def blocks_of(series: Series, events: Sequence[Event]) -> list[Block]:
    return [event for event in events if isinstance(event, Block) and event.series == series]
