"""Recomputes every derived event of a folder's log, and stops at the first that differs."""

from collections.abc import Sequence
from functools import lru_cache

from recloop_recommenders.plugins import require_named
from recloop_schemas.blocks import Block, Event, Series, digest_of
from recloop_schemas.components import RemoteSettings
from recloop_schemas.errors import DamagedLogError
from recloop_schemas.events import Answers, Goal, Playlists, Questions, Recommendations, Seeds
from recloop_schemas.schedule import HISTORY, Step
from recloop_services.coordinator import Coordinator
from recloop_services.embedded import Watcher, simulate
from recloop_services.recommender import RecommenderService
from recloop_services.state import RunState
from recloop_streams.folder import STARTED, RunFolder, receipt_name


def replay(folder: RunFolder, watcher: Watcher, plugins: Sequence[object] = ()) -> str | None:
    """Raises `DamagedLogError` at the first difference. Returns why playlists were taken as logged, if so."""
    steps = folder.closed()
    _check_receipts(folder, steps)
    read = lru_cache(4)(folder.read)
    for series in HISTORY:
        _compare(folder, series, read(series), read(series))
    state, coordinator = RunState(folder.started, folder.dataset), Coordinator(folder.started)
    coordinator.follow(Goal(number=folder.goal))

    as_logged: str | None = None
    if isinstance(state.settings.algorithm, RemoteSettings):
        as_logged = "they came from a remote service"
        plugins = [*plugins, state.settings.algorithm.name]
    require_named(state.settings, plugins)
    if not as_logged:
        recommender = RecommenderService(state, notify=watcher.note)
        if not getattr(recommender.model, "deterministic", True):
            as_logged = "the model declares that it does not repeat itself"

    def recommend(request: Seeds | Questions) -> Event:
        nonlocal as_logged
        name = Answers.name if isinstance(request, Questions) else Recommendations.name
        logged = read(Series(name, request.kind, request.number))[request.block]
        assert isinstance(logged, Playlists)
        if not as_logged and logged.machine != recommender.machine:
            as_logged = f"the model ran on {logged.machine}, and this is {recommender.machine}"
        return logged if as_logged else recommender.handle(request)

    def begin(step: Step) -> None:
        watcher.begin(step, folder.schedule.night(step), steps.index(step), len(steps))

    # `zip` asks `steps` first, so nothing past the log's end is simulated.
    for _, (step, events) in zip(steps, simulate(coordinator, state, recommend, begin), strict=False):
        for series in folder.schedule.series(step):
            derived = [event for event in events if isinstance(event, Block) and event.series == series]
            _compare(folder, series, read(series), derived)
    return as_logged


def _check_receipts(folder: RunFolder, steps: list[Step]) -> None:
    if folder.checksums(STARTED).content != folder.checksums(STARTED).file:
        raise DamagedLogError(f"{folder.path / receipt_name('run', 0)} has been changed")
    expected = {folder.path / receipt_name(*step) for step in [("run", 0), *steps]}
    beyond = sorted(set((folder.path / "control" / "closed").glob("*.json")) - expected)
    if beyond and len(folder.closed()) == len(steps):  # Otherwise the run has only moved on meanwhile.
        gap = next((step for step in folder.schedule.steps(folder.goal) if step not in steps), None)
        lost = folder.path / receipt_name(*gap) if gap else f"a goal-round file in {folder.path / 'control'}"
        raise DamagedLogError(f"{lost} is missing, though {beyond[0].name} comes after it")


def _compare(folder: RunFolder, series: Series, logged: Sequence[Block], derived: Sequence[Block]) -> None:
    digest = digest_of(logged)
    if digest != folder.checksums(series).content:
        raise DamagedLogError(
            f"{folder.file(series)} does not hold the events that its receipt in control/closed names"
        )
    if derived is logged or digest == digest_of(derived):
        return
    for old, new in zip(logged, derived, strict=False):
        if old.fingerprint() != new.fingerprint():
            for row, expected in zip(old.to_arrow().to_pylist(), new.to_arrow().to_pylist(), strict=False):
                if row != expected:
                    raise DamagedLogError(
                        f"{folder.file(series)}, block {old.block}: "
                        f"the log has {row}, but replay gives {expected}"
                    )
    raise DamagedLogError(f"{folder.file(series)}: replay gives another number of rows")
