"""From a study file to its arms, their baselines and their runs."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from recloop.configure import Plan, configure, given
from recloop.studies.file import MAX_RUNS, StudyFile, as_table
from recloop_analytics.manifest import Control, ControlKind, ListedRun, Manifest
from recloop_recommenders.plugins.objects import OBJECT
from recloop_schemas.errors import InputError
from recloop_schemas.settings.nesting import flatten, merge
from recloop_schemas.settings.options import parse
from recloop_schemas.settings.run import Settings

LONGEST_FOLDER = 100
CONTROLS: dict[ControlKind, dict[str, Any]] = {
    "no-feedback": {"listening.feedback": False},
    "frozen": {"retraining.mode": "never"},
}


class PlannedRun(NamedTuple):
    name: str
    arm: str
    plan: Plan


@dataclass(frozen=True)
class Design:
    runs: list[PlannedRun]  # seed by seed, so that even half a study has pairs to compare
    manifest: Manifest


class _Arm(NamedTuple):
    place: dict[str, Any]  # its `arm` in the file and its point on the grid
    layers: list[Mapping[str, Any]]

    @property
    def label(self) -> str:
        return ", ".join(_label(key, value) for key, value in self.place.items()) or "default"


def design(file: StudyFile, only: Sequence[str] = ()) -> Design:
    """Every arm on every point of its grid, with every seed. A wrong setting is refused here.

    `only` keeps just the arms that have one of these names or grid values.
    """
    arms, heading = list(_arms(file)), file.heading
    if twice := [label for label, count in Counter(arm.label for arm in arms).items() if count > 1]:
        raise InputError(f"{file.path} has the arm '{twice[0]}' twice")
    chosen = _chosen(arms, only) if only else arms
    plans, controls = _with_controls(_plans(chosen, file), heading.controls)
    if len(plans) * len(heading.seeds) > MAX_RUNS:
        raise InputError(
            f"with its controls, {file.path} asks for more than {MAX_RUNS:,} runs, the most in one study"
        )
    folders = _folders(list(dict.fromkeys([*(arm.label for arm in arms), *plans])))
    baselines = _baselines(arms if heading.baseline else chosen, heading.baseline)
    runs = [
        PlannedRun(
            f"{folders[arm]}-seed{seed}",
            arm,
            plan._replace(settings=plan.settings.model_copy(update={"seed": seed})),
        )
        for seed in heading.seeds
        for arm, plan in plans.items()
    ]
    first = runs[0].plan.data
    varied = {name for plan in plans.values() for name, value in plan.data if value != getattr(first, name)}
    manifest = Manifest(
        title=heading.title or file.path.stem,
        metrics=heading.metrics,
        baselines={arm: baseline for arm, baseline in baselines.items() if {arm, baseline} <= set(plans)},
        runs=[
            ListedRun(
                name=name, arm=arm, seed=settings.seed, rounds=rounds, data=data.model_dump(include=varied)
            )
            for name, arm, (settings, data, rounds) in runs
        ],
        controls=controls,
        measures=heading.measures,
        margins=heading.margins,
    )
    return Design(runs, manifest)


def _arms(file: StudyFile) -> Iterator[_Arm]:
    runs = 0
    for name, table in (file.arms or {"": {}}).items():
        own = dict(table)
        grid = file.grid | flatten(as_table(own.pop("grid", {}), f"arms.{name}.grid"))
        if wrong := [key for key, values in grid.items() if not isinstance(values, list) or not values]:
            raise InputError(f"in the grid, '{wrong[0]}' must be a list of one value or more")
        if (runs := runs + len(file.heading.seeds) * math.prod(map(len, grid.values()))) > MAX_RUNS:
            raise InputError(f"{file.path} asks for more than {MAX_RUNS:,} runs, the most in one study")
        for values in product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            layers: list[Mapping[str, Any]] = [given(rounds=file.heading.rounds), file.settings, own, point]
            yield _Arm(({"arm": name} if name else {}) | point, layers)


def _chosen(arms: list[_Arm], names: Sequence[str]) -> list[_Arm]:
    known = dict.fromkeys(value for arm in arms for value in arm.place.values() if isinstance(value, str))
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"there is no arm '{unknown[0]}'; choose from {', '.join(known) or 'none'}")
    return [arm for arm in arms if any(value in names for value in arm.place.values())]


def _plans(arms: list[_Arm], file: StudyFile) -> dict[str, Plan]:
    plans: dict[str, Plan] = {}
    first_with: dict[str, tuple[str, dict[str, Any]]] = {}
    for arm in arms:
        written = merge(*arm.layers)
        if "seed" in written or "seed" in file.overrides:
            raise InputError(
                "a study has no setting 'seed': give seeds = 5, or seeds = [1, 2, 3], at the top"
            )
        if isinstance(data := written.get("data"), dict) and isinstance(data.get("items"), str):
            data["items"] = str(file.path.parent / data["items"])
        try:
            plans[arm.label] = configure(None, written, file.overrides, {"seed": max(file.heading.seeds)})
        except InputError as error:
            raise InputError(f"arm '{arm.label}': {error}" if len(arms) > 1 else str(error)) from None
        overridden = json.dumps(merge(written, file.overrides), sort_keys=True, default=str)
        other, theirs = first_with.setdefault(overridden, (arm.label, written))
        if theirs != written:
            raise InputError(f"with these overrides, the arms '{other}' and '{arm.label}' would be the same")
    return plans


def _with_controls(
    plans: Mapping[str, Plan], kinds: Sequence[ControlKind]
) -> tuple[dict[str, Plan], dict[str, Control]]:
    """Each arm followed by its controls, but for one that would be the arm itself."""
    every, controls = {}, {}
    for arm, plan in plans.items():
        every[arm] = plan
        for kind in kinds:
            settings = parse(Settings, merge(plan.settings.model_dump(), CONTROLS[kind]))
            if (name := f"{arm}, {kind.replace('-', ' ')}") in plans:
                raise InputError(f"the arm '{name}' has the name of a control; rename it")
            if settings != plan.settings:
                every[name], controls[name] = plan._replace(settings=settings), Control(kind=kind, of=arm)
    return every, controls


def _baselines(arms: list[_Arm], baseline: str | Mapping[str, Any] | None) -> dict[str, str]:
    """Each arm's baseline is the one that has the chosen values, and agrees with the arm in all others."""
    labels = [arm.label for arm in arms]
    if baseline is None or baseline in labels:
        return {label: str(baseline or labels[0]) for label in labels if label != (baseline or labels[0])}
    if isinstance(baseline, str):
        keys = (key for arm in arms for key, value in arm.place.items() if value == baseline)
        baseline = {next(keys, "arm"): baseline}
    chosen = flatten(baseline)
    candidates = [arm for arm in arms if all(_is(arm.place.get(k), value) for k, value in chosen.items())]
    if not candidates:
        wanted = ", ".join(f"{key} = {value}" for key, value in chosen.items())
        raise InputError(f"baseline: no arm has {wanted}; the arms are {'; '.join(labels[:20])}")
    baselines = {}
    for arm in (arm for arm in arms if arm not in candidates):
        fits = [
            c for c in candidates if all(k in chosen or arm.place.get(k, v) == v for k, v in c.place.items())
        ]
        if len(fits) != 1:
            raise InputError(f"baseline: {len(fits)} arms fit as the baseline of '{arm.label}', and one must")
        baselines[arm.label] = fits[0].label
    return baselines


def _is(value: Any, wanted: Any) -> bool:
    """`wanted` is text if it came from --set."""
    return value is not None and wanted in (value, str(value))


def _label(key: str, value: Any) -> str:
    if isinstance(value, Mapping):
        rest = [_label(inner, setting) for inner, setting in flatten(value).items() if inner != "name"]
        return f"{_label(key, value['name']) if 'name' in value else key} {' '.join(rest)}".strip()
    if (key.removesuffix(".name"), value) == ("rerank", "none"):
        return "no reranker"
    if key.removesuffix(".name") in ("arm", "algorithm", "rerank", "choice", "taste", "protocol"):
        return str(value).removeprefix(OBJECT).rpartition("<locals>.")[2]
    return f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}"


def _folders(labels: list[str]) -> dict[str, str]:
    """A plain folder name for each arm."""
    names = {label: re.sub(r"[^a-z0-9_.=]+", "-", label.lower()).strip("-.=") for label in labels}
    uses = Counter(names.values())
    for label, name in names.items():
        if uses[name] > 1 or not 0 < len(name) <= LONGEST_FOLDER:
            names[label] = f"{name[:LONGEST_FOLDER]}-{hashlib.sha256(label.encode()).hexdigest()[:8]}".strip(
                "-"
            )
    return names
