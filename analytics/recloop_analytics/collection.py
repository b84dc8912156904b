"""The runs that a query or a report is about: one, several, or those of a study."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from recloop_analytics.arms import Arm, Row, summarise
from recloop_analytics.comparison import Pair, compare
from recloop_analytics.database import Database, Member
from recloop_analytics.manifest import MANIFEST, Control, ListedRun, Manifest, holds_study, run_path
from recloop_analytics.measures import HEADLINE, LISTENING, MEASURES, Measure, with_own
from recloop_analytics.runs import Run, own_values
from recloop_analytics.snapshot import Snapshot
from recloop_analytics.words import Words
from recloop_schemas.errors import InputError
from recloop_schemas.events.types import Fingerprints
from recloop_schemas.files import PathLike, read_json
from recloop_streams.folder import RunFolder, holds_run


@dataclass(frozen=True)
class Collection:
    runs: Sequence[Run]
    title: str = ""
    is_study: bool = False
    baselines: dict[str, str] = field(default_factory=dict)
    metrics: Sequence[str] = HEADLINE
    unstarted: Sequence[ListedRun] = ()
    controls: Mapping[str, Control] = field(default_factory=dict)
    queries: Mapping[str, str] = field(default_factory=dict)
    """The user's own measures."""
    margins: Mapping[str, float] = field(default_factory=dict)
    is_brief: bool = False
    """Whether the costly metrics of listening are left out, unless one is among `metrics`."""

    @classmethod
    def open(cls, *folders: PathLike) -> Self:
        """Runs, or one study. Each is seen as it stands now."""
        paths = distinct_folders(folders)
        if holds_study(paths[0]):
            return cls._of_study(paths[0])
        opened = zip(run_names(paths), map(RunFolder, paths), strict=True)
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
        own = manifest.controls, manifest.measures, manifest.margins
        return cls(runs, manifest.title, True, manifest.baselines, manifest.metrics, unstarted, *own)

    @property
    def arm_names(self) -> list[str]:
        """With those that have no finished run."""
        return list(dict.fromkeys([run.arm for run in self.runs] + [run.arm for run in self.unstarted]))

    def only(self, arms: Sequence[str]) -> Self:
        """With these arms, in this order."""
        if unknown := [arm for arm in arms if arm not in self.arm_names]:
            raise InputError(f"there is no arm '{unknown[0]}'; choose from {'; '.join(self.arm_names)}")
        runs = [run for arm in dict.fromkeys(arms) for run in self.runs if run.arm == arm]
        return replace(self, runs=runs, unstarted=[run for run in self.unstarted if run.arm in arms])

    @cached_property
    def words(self) -> Words:
        """Those of the log, or recloop's own if the runs' logs differ in them."""
        found = {Words.of(run.snapshot.folder.started.reading) for run in self.runs}
        return found.pop() if len(found) == 1 else Words()

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return {
            name: measure if measure.query else measure._replace(label=self.words(measure.label))
            for name, measure in with_own(self.metrics, self.queries).items()
        }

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
        tables = {
            "runs": self._runs,
            "summary": lambda: summarise(self.arms),
            "comparison": lambda: self.comparison,
        }
        return Database([Member(run.snapshot, self.columns(run)) for run in self.runs], tables, file=file)

    def columns(self, run: Run) -> dict[str, Any]:
        """What every view gains."""
        varying = {name.replace(".", "_"): run.settings.get(name) for name in self.varying}
        return {"run": run.name, "arm": run.arm, "seed": run.settings["seed"], **varying}

    @property
    def shown(self) -> list[str]:
        """The metrics of the report's first figure: those that get a verdict, and then the usual ones."""
        own = [name for name, measure in self.measures.items() if measure.query]
        wanted = list(dict.fromkeys([*self.metrics, *own]))
        return (
            wanted
            + [name for name in HEADLINE if name not in wanted][: max(4 - len(wanted), len(wanted) % 2)]
        )

    @property
    def in_rounds(self) -> bool:
        """Whether time must be told in rounds, because the arms differ in their nights."""
        return len({arm.every for arm in self.arms}) > 1

    @cached_property
    def arms(self) -> list[Arm]:
        if not self.counted:
            return []
        curves: dict[str, list[dict[str, Any]]] = {run.name: [] for run in self.counted}
        listening = not self.is_brief or any(metric in LISTENING for metric in self.metrics)
        query = (
            f"from metrics {'left join listen_metrics using (run, iteration)' * listening} order by iteration"
        )
        with Database([Member(run.snapshot, {"run": run.name}) for run in self.counted]) as database:
            for row in database.table(query).to_pylist():
                curves[row.pop("run")].append(row)
        real: dict[str, dict[str, float]] = {}
        for run in self.counted:
            self._add_own(run, curves[run.name], real)
        return [
            _arm(name, runs, curves, real[runs[0].snapshot.folder.started.data])
            for name, runs in self.by_arm().items()
        ]

    def _add_own(self, run: Run, curve: list[dict[str, Any]], real: dict[str, dict[str, float]]) -> None:
        """Add the user's measures to the run's curve, and to `real` what its data has for each metric."""
        own = {name: measure for name, measure in self.measures.items() if measure.query}
        data = run.snapshot.folder.started.data
        if not own and data in real:
            return
        with run.database(confined=bool(own)) as database:
            if data not in real:
                (row,) = database.table("from real_metrics").to_pylist()
                real[data] = {
                    name: value
                    for name in MEASURES
                    if (value := row.get(name.removeprefix("listen_"))) is not None
                }
            for name, measure in own.items():
                values = own_values(database, name, measure)
                if (value := next(iter(values.values()), {}).get("real")) is not None:
                    real[data][name] = value
                for iteration, row in enumerate(curve):
                    row[name] = values.get(iteration, {}).get("value")

    def by_arm(self) -> dict[str, list[Run]]:
        arms: dict[str, list[Run]] = {}
        for run in self.counted:
            arms.setdefault(run.arm, []).append(run)
        return arms

    @cached_property
    def comparison(self) -> pa.Table:
        """Controls are corrected as a family of their own, so that adding them changes no other verdict."""
        arms = {arm.name: arm for arm in self.arms}
        pairs = [Pair(arms[a], arms[b]) for a, b in self.baselines.items() if a in arms and b in arms]
        controls = [
            Pair(arms[control.of], arms[name], control.kind)
            for name, control in self.controls.items()
            if name in arms and control.of in arms
        ]
        tables = (
            compare(pairs, self.metrics, self.measures, self.margins),
            compare(controls, self.metrics, self.measures),
        )
        return pa.concat_tables(tables)

    def _runs(self) -> pa.Table:
        rows = [(r.name, r.arm, r.settings["seed"], r.goal, r.snapshot.rounds, r.finished) for r in self.runs]
        rows += [(r.name, r.arm, r.seed, r.rounds, 0, False) for r in self.unstarted]
        names = ["run", "arm", "seed", "rounds", "rounds_done", "finished"]
        return pa.table(list(map(list, zip(*rows, strict=True))), names)


def distinct_folders(folders: Sequence[PathLike]) -> list[Path]:
    """Each once. There must be at least one, and a study must be the only one."""
    paths = list({Path(folder).resolve(): Path(folder) for folder in folders}.values())
    if not paths:
        raise InputError("name at least one run or study folder")
    if len(paths) > 1 and (study := next(filter(holds_study, paths), None)):
        raise InputError(f"{study} is a study: name it alone, or name runs from {study / 'runs'}")
    return paths


def run_names(paths: Sequence[Path]) -> list[str]:
    """Those of the folders, or their whole paths if two are alike."""
    names = [path.resolve().name for path in paths]
    names = names if len(set(names)) == len(names) else [str(path) for path in paths]
    return [os.fsencode(name).decode(errors="backslashreplace") for name in names]


def _arm(
    name: str, runs: Sequence[Run], curves: Mapping[str, Sequence[Row]], real: Mapping[str, float]
) -> Arm:
    by_seed, started = {run.settings["seed"]: run for run in runs}, runs[0].snapshot.folder.started
    return Arm(
        name,
        {seed: curves[run.name] for seed, run in by_seed.items()},
        runs[0].settings | {"data": started.data},
        lambda: {seed: run.session_scores() for seed, run in by_seed.items() if started.questions},
        runs[0].untested(),
        real,
    )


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
