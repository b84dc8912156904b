"""How the folders stand that are being viewed."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from recloop_analytics.collection import Collection, distinct_folders, run_names
from recloop_analytics.manifest import MANIFEST, Manifest, holds_study, run_path
from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.files import read_json
from recloop_streams.damage import find_damage
from recloop_streams.folder import PENDING, PLACEMENT, RunFolder, has_writer, holds_run
from recloop_streams.health import ServiceHealth, read_health


@dataclass(frozen=True)
class Standing:
    name: str
    state: str = "waiting"
    """Or `starting`, or one of the states of `recloop status`."""
    rounds_done: int = 0
    rounds: int = 0
    share: float = 0
    """Of its steps that have closed."""
    edition: str = ""
    """Changes with its log."""
    damage: str = ""
    quiet_seconds: float = 0
    """Since its last step closed."""
    is_on_kafka: bool = False
    services: Sequence[ServiceHealth] = ()


class Look(NamedTuple):
    runs: list[Standing]
    is_written: bool
    """Whether any process is at work on them."""

    @property
    def edition(self) -> str:
        told = [self.is_written, *((run.name, run.edition, run.damage) for run in self.runs)]
        return hashlib.sha256(ascii(told).encode()).hexdigest()[:16]


class Watch:
    def __init__(self, folders: Sequence[Path]) -> None:
        """A folder may still be empty."""
        self._folders = distinct_folders(folders)
        self._damage: dict[Path, tuple[str, str]] = {}
        for folder in self._folders:
            if not (holds_study(folder) or _is_to_begin(folder)):
                with suppress(DamagedLogError):  # The site says so.
                    RunFolder(folder)

    def look(self) -> Look:
        paths = dict(zip(run_names(self._folders), self._folders, strict=True))
        if holds_study(study := self._folders[0]):
            paths = {
                run.name: run_path(study, run.name) for run in read_json(Manifest, study / MANIFEST).runs
            }
        is_written = any(folder.is_dir() and has_writer(folder) for folder in self._folders)
        runs = [self._standing(name, path) for name, path in paths.items()]
        return Look(runs, is_written or any(run.state == "running" for run in runs))

    def collection(self) -> Collection:
        """Of the folders that have begun."""
        if not (begun := [folder for folder in self._folders if not _is_to_begin(folder)]):
            raise InputError("nothing to show yet: the log has not been read")
        return Collection.open(*begun)

    def _standing(self, name: str, path: Path) -> Standing:
        if not holds_run(path) and (not path.exists() or _is_to_begin(path)):
            if (path / PENDING).exists():
                return Standing(name, "starting" if has_writer(path) else "interrupted")
            return Standing(name)
        try:
            folder = RunFolder(path)
            state, closed, edition = folder.state(), folder.closed(), _edition(path)
            damage = "" if state == "running" else self._find_damage(folder, edition)
        except (DamagedLogError, InputError) as error:
            return Standing(name, "damaged", damage=str(error))
        steps = sum(1 for _ in folder.schedule.steps(folder.goal))
        rounds = sum(step.kind == "round" for step in closed)
        standing = Standing(name, state, rounds, folder.goal, len(closed) / steps, edition, damage)
        if state != "running":
            return replace(standing, state="damaged" if damage else state)
        return replace(
            standing,
            quiet_seconds=max(0, time.time() - (path / "control" / "closed").stat().st_mtime),
            is_on_kafka=(path / PLACEMENT).exists(),
            services=_services(path),
        )

    def _find_damage(self, folder: RunFolder, edition: str) -> str:
        """Every file is checked, but only once for as long as none changes."""
        if self._damage.get(folder.path, ("", ""))[0] != edition:
            self._damage[folder.path] = edition, next((fault for _, fault in find_damage(folder)), "")
        return self._damage[folder.path][1]


def _is_to_begin(path: Path) -> bool:
    if not path.is_dir() or holds_run(path):
        return False
    return (path / PENDING).exists() or all(entry.suffix == ".tmp" for entry in path.iterdir())


def _edition(run: Path) -> str:
    """Of the sizes and times of the log's files."""
    digest = hashlib.sha256()
    for topic in ("control", "control/closed", "history", "seeds", "recommendations", "listens"):
        with suppress(FileNotFoundError), os.scandir(run / topic) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name.endswith((".json", ".parquet")):
                    digest.update(
                        ascii((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns)).encode()
                    )
    return digest.hexdigest()


def _services(run: Path) -> list[ServiceHealth]:
    """If the supervisor itself has fallen silent, so have they."""
    if not (found := read_health(run)):
        return []
    health, age = found[0], max(0, time.time() - found[1])
    return [
        each.model_copy(update={"silent_seconds": each.silent_seconds + age})
        if each.silent_seconds is not None
        else each
        for each in health.services
    ]
