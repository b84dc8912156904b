"""What a study's folder holds already, and whether that can be carried on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from recloop.lifecycle import other_input
from recloop.progress import RunProgress
from recloop.sources import Input
from recloop.studies.design import PlannedRun
from recloop_analytics.manifest import run_path
from recloop_schemas.errors import DamagedLogError, InputError, RedoNeededError
from recloop_schemas.events.history import data_hash, history_events
from recloop_schemas.events.types import Fingerprints
from recloop_schemas.settings.data import DataSettings
from recloop_schemas.text import counted
from recloop_services.runners.catch_up import check_plugins
from recloop_services.runners.repair import require_history
from recloop_streams.damage import find_damage
from recloop_streams.folder import RunFolder, holds_run


class Survey(NamedTuple):
    finished: list[PlannedRun]
    damaged: list[PlannedRun]
    stale: list[PlannedRun]
    """Those that were made with another version of a plug-in, and are to start again."""
    other: list[PlannedRun]
    """Those that began with other settings or data, and are to be replaced."""


def survey(
    runs: Sequence[PlannedRun],
    inputs: Mapping[DataSettings, Input],
    code: Mapping[str, Fingerprints],
    study: Path,
    *,
    redo: bool,
    replace: bool,
) -> Survey:
    """Refuse runs that began with other input, unless to `replace` or `redo` them: results would be mixed up.

    `code` has the fingerprints of each arm's plug-ins.
    """
    found, hashes, reasons = Survey([], [], [], []), dict[DataSettings, str](), []
    for run in runs:
        if not holds_run(path := run_path(study, run.name)):
            continue
        if run.plan.data not in hashes:
            hashes[run.plan.data] = data_hash(history_events(inputs[run.plan.data].dataset))
        try:
            folder = RunFolder(path)
            require_history(damage := find_damage(folder))
        except DamagedLogError as error:
            raise DamagedLogError(f"{error}; delete {path} to run it anew") from None
        if difference := other_input(folder, run.plan, inputs[run.plan.data].dataset, hashes[run.plan.data]):
            if not replace:
                raise InputError(
                    f"{path} was started with {difference}; choose a new folder for a changed study, or "
                    "replace such runs with --replace, in Python replace=True"
                )
            found.other.append(run)
            continue
        if reason := _other_code(folder, code[run.arm], readable=not damage):
            found.stale.append(run)
            reasons += [reason] if folder.closed() else []  # A run with no step has nothing to mix or lose.
        elif damage:
            found.damaged.append(run)
        elif folder.schedule.is_finished(set(folder.closed()), run.plan.rounds):
            found.finished.append(run)
    if reasons and not redo:
        raise InputError(
            f"{counted(len(reasons), 'run')} in {study} began with {'; '.join(dict.fromkeys(reasons))}. "
            "A study never mixes two versions: --redo, in Python redo=True, simulates those runs again "
            "and keeps the others"
        )
    return found


def _other_code(folder: RunFolder, code: Fingerprints, *, readable: bool) -> str | None:
    if changes := folder.started.changed_code(code):
        return f"another version of {changes}"
    if readable and (unknown := [name for name in code if name not in folder.started.plugins]):
        try:
            check_plugins(folder, RunProgress(quiet=True))
        except RedoNeededError:
            return f"a version of {' or '.join(unknown)} that answers differently from today's"
    return None
