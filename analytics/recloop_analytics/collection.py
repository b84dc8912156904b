"""The runs that a query or a report is about: one, several, or those of a study."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from recloop_analytics.comparison import Arm, compare, summarise
from recloop_analytics.database import Database, Member
from recloop_analytics.manifest import MANIFEST, ListedRun, Manifest, holds_study, run_path
from recloop_analytics.measures import HEADLINE
from recloop_analytics.snapshot import Snapshot
from recloop_schemas.errors import InputError
from recloop_schemas.events.types import Fingerprints
from recloop_schemas.files import read_json
from recloop_schemas.settings.nesting import flatten
from recloop_streams.folder import RunFolder, holds_run


@dataclass(frozen=True)
class Run:
    name: str
    arm: str
    snapshot: Snapshot
    goal: int  # rounds
    data: Mapping[str, Any] = field(default_factory=dict)  # A study knows its `data.*` settings.

    @property
    def finished(self) -> bool:
        return self.snapshot.folder.schedule.is_finished(set(self.snapshot.steps), self.goal)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """By dotted name, with `algorithm` for `algorithm.name`. Lists are written as JSON."""
        flat = flatten(self.snapshot.folder.started.settings.model_dump(mode="json")) | {"rounds": self.goal}
        flat |= flatten({"data": self.data})
        return {
            name.removesuffix(".name") if name.count(".") == 1 else name: json.dumps(value)
            if isinstance(value, list | dict)
            else value
            for name, value in flat.items()
        }


@dataclass(frozen=True)
class Collection:
    runs: Sequence[Run]
    title: str = ""
    is_study: bool = False
    baselines: dict[str, str] = field(default_factory=dict)
    metrics: Sequence[str] = HEADLINE
    unstarted: Sequence[ListedRun] = ()

    @classmethod
    def open(cls, *folders: str | os.PathLike[str]) -> Self:
        """Runs, or one study. Each is seen as it stands now."""
        paths = list({Path(folder).resolve(): Path(folder) for folder in folders}.values())
        if not paths:
            raise InputError("name at least one run or study folder")
        if study := next(filter(holds_study, paths), None):
            if len(paths) > 1:
                raise InputError(f"{study} is a study: name it alone, or name runs from {study / 'runs'}")
            return cls._of_study(study)
        names = [path.resolve().name for path in paths]
        names = names if len(set(names)) == len(names) else [str(path) for path in paths]
        names = [os.fsencode(name).decode(errors="backslashreplace") for name in names]
        opened = zip(names, map(RunFolder, paths), strict=True)
        return cls([Run(name, name, Snapshot.of(folder), folder.goal) for name, folder in opened])

    @classmethod
    def _of_study(cls, path: Path) -> Self:
        manifest, runs, unstarted = read_json(Manifest, path / MANIFEST), [], []
        for listed in manifest.runs:
            if holds_run(folder := run_path(path, listed.name)):
                snapshot = Snapshot.of(RunFolder(folder), listed.rounds)
                runs.append(Run(listed.name, listed.arm, snapshot, listed.rounds, listed.data))
            else:
                unstarted.append(listed)
        if not runs:
            raise InputError(f"no run of the study in {path} has started yet")
        _require_one_version(runs, path)
        return cls(runs, manifest.title, True, manifest.baselines, manifest.metrics, unstarted)

    @cached_property
    def varying(self) -> list[str]:
        """The settings, apart from the seed, that differ between runs that have them."""
        names = dict.fromkeys(name for run in self.runs for name in run.settings if name != "seed")
        return [
            name
            for name in names
            if len({run.settings[name] for run in self.runs if name in run.settings}) > 1
        ]

    @property
    def synthetic(self) -> bool:
        return any(run.snapshot.folder.started.reading.synthetic for run in self.runs)

    @property
    def counted(self) -> list[Run]:
        """The runs that are summarised. In a study, only finished ones are."""
        return [run for run in self.runs if (run.finished if self.is_study else run.snapshot.iterations)]

    def database(self, file: Path | None = None) -> Database:
        if not self.is_study and len(self.runs) == 1:
            return Database([Member(self.runs[0].snapshot)], file=file)
        tables = {"runs": self._runs, "summary": lambda: summarise(self.arms), "comparison": self.comparison}
        return Database([Member(run.snapshot, self.columns(run)) for run in self.runs], tables, file=file)

    def columns(self, run: Run) -> dict[str, Any]:
        """What every view gains."""
        varying = {name.replace(".", "_"): run.settings.get(name) for name in self.varying}
        return {"run": run.name, "arm": run.arm, "seed": run.settings["seed"], **varying}

    @cached_property
    def curves(self) -> dict[str, list[dict[str, Any]]]:
        """For each counted run, every metric of each iteration."""
        if not self.counted:
            return {}
        curves: dict[str, list[dict[str, Any]]] = {run.name: [] for run in self.counted}
        query = "from metrics left join listen_metrics using (run, iteration) order by iteration"
        with Database([Member(run.snapshot, {"run": run.name}) for run in self.counted]) as database:
            for row in database.table(query).to_pylist():
                curves[row.pop("run")].append(row)
        return curves

    @cached_property
    def arms(self) -> list[Arm]:
        return [
            Arm(
                name,
                {run.settings["seed"]: self.curves[run.name] for run in runs},
                (runs[0].snapshot.folder.started.data, runs[0].settings["listening.share"]),
            )
            for name, runs in self.by_arm().items()
        ]

    def by_arm(self) -> dict[str, list[Run]]:
        arms: dict[str, list[Run]] = {}
        for run in self.counted:
            arms.setdefault(run.arm, []).append(run)
        return arms

    def comparison(self) -> pa.Table:
        arms = {arm.name: arm for arm in self.arms}
        pairs = [(arms[a], arms[b]) for a, b in self.baselines.items() if a in arms and b in arms]
        return compare(pairs, self.metrics)

    def _runs(self) -> pa.Table:
        rows = [(r.name, r.arm, r.settings["seed"], r.goal, r.snapshot.rounds, r.finished) for r in self.runs]
        rows += [(r.name, r.arm, r.seed, r.rounds, 0, False) for r in self.unstarted]
        names = ["run", "arm", "seed", "rounds", "rounds_done", "finished"]
        return pa.table(list(map(list, zip(*rows, strict=True))), names)


def _require_one_version(runs: Sequence[Run], study: Path) -> None:
    """One of a study's runs may have been redone alone, after a plug-in was edited."""
    first: Fingerprints = {}
    for run in runs:
        started = run.snapshot.folder.started
        if changes := started.changed_code(first):
            raise InputError(
                f"the runs in {study} mix two versions of {changes}; run the study again with --redo"
            )
        first = started.plugins | first
