"""Recomputes every derived event of a folder's log, and stops at the first that differs."""

from collections.abc import Sequence

from recloop_recommenders.plugins.loading import fingerprints, require_named
from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.events.blocks import Block, Series, digest_of
from recloop_schemas.events.schedule import HISTORY, Step
from recloop_schemas.settings.algorithms import RemoteSettings
from recloop_services.runners.protocol import Watcher, announce
from recloop_services.runners.simulation import Simulation, blocks_of
from recloop_streams.damage import find_damage
from recloop_streams.folder import STARTED, RunFolder, receipt_name


def replay(folder: RunFolder, watcher: Watcher, plugins: Sequence[object] = ()) -> str | None:
    """Raises `DamagedLogError` at the first difference. Returns why playlists were taken as logged, if so."""
    steps, algorithm = folder.closed(), folder.started.settings.algorithm
    if damage := find_damage(folder):
        raise DamagedLogError(damage[0].fault)
    if folder.checksums(STARTED).content != folder.checksums(STARTED).file:
        raise DamagedLogError(f"{folder.path / receipt_name('run', 0)} has been changed")
    for series in HISTORY:
        _compare(folder, series, None)
    # A remote service is never called, so it needs no leave.
    require_named(
        folder.started.settings, [*plugins, *[algorithm.name] * isinstance(algorithm, RemoteSettings)]
    )

    simulation, as_logged = Simulation(folder, None, watcher.note), None
    for done, step in enumerate(steps):
        announce(watcher, folder.schedule, steps, done)
        as_logged = as_logged or why_not_recomputable(simulation, step)
        events = simulation.simulate(step, simulation.logged_playlists(step) if as_logged else ())
        for series in folder.schedule.series(step):
            _compare(folder, series, blocks_of(series, events))
    return as_logged


def why_not_recomputable(simulation: Simulation, step: Step) -> str | None:
    """Why asking for a closed step's playlists again would prove nothing, if it would not."""
    if isinstance(simulation.state.settings.algorithm, RemoteSettings):
        return "they came from a remote service"
    pipeline = simulation.recommender.pipeline
    if not pipeline.deterministic:
        return "the model or reranker declares that it does not repeat itself"
    if pipeline.machine and (
        others := {b.machine for b in simulation.logged_playlists(step)} - {pipeline.machine}
    ):
        return f"the model ran on {min(others)}, and this is {pipeline.machine}"
    return None


def _compare(folder: RunFolder, series: Series, derived: Sequence[Block] | None) -> None:
    logged = folder.read(series)
    if (digest := digest_of(logged)) != folder.checksums(series).content:
        raise DamagedLogError(
            f"{folder.file(series)} does not hold the events that its receipt in control/closed names"
        )
    if derived is None or digest == digest_of(derived):
        return
    if changes := folder.started.changed_code(fingerprints(folder.started.settings)):
        raise InputError(
            f"replay gives other {series}, but the run was made with another version of {changes}"
        )
    for old, new in zip(logged, derived, strict=False):
        if old.fingerprint() != new.fingerprint():
            for row, expected in zip(old.to_arrow().to_pylist(), new.to_arrow().to_pylist(), strict=False):
                if row != expected:
                    raise DamagedLogError(
                        f"{folder.file(series)}, block {old.block}: "
                        f"the log has {row}, but replay gives {expected}"
                    )
    raise DamagedLogError(f"{folder.file(series)}: replay gives another number of rows")
