"""The search itself, and the settings file that it leaves."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import optuna
import pandas as pd
import tomlkit
from pydantic import Field

from recloop.configure import PathLike, configure, given, read_toml
from recloop.progress import RunProgress
from recloop.tuning.spaces import Values, distribution, search_space
from recloop.tuning.validation import Split, split_validation
from recloop_ingest.load import Source, load
from recloop_recommenders.evaluation import next_item_accuracy
from recloop_recommenders.registry import build_recommender
from recloop_schemas.errors import InputError, RecloopError
from recloop_schemas.files import whole_file
from recloop_schemas.options import Options, flatten, merge, parse
from recloop_schemas.settings import Settings
from recloop_services.opening import check_fit

RANDOM_TRIALS = 6


class Budget(Options):
    trials: int = Field(ge=1, le=10_000)
    minutes: float | None = Field(gt=0)
    metric: Literal["hr@20", "mrr@20"]


def tune(
    data: Source,
    test: "Source | None" = None,
    *,
    out: PathLike | None = None,
    items: "Source | None" = None,
    algorithm: str | None = None,
    search: Mapping[str, Values] | None = None,
    trials: int = 20,
    minutes: float | None = None,
    metric: str = "hr@20",
    seed: int | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """One row for each trial, best first. The best so far is kept in `out`, a new file for `--config`.

    Trial 1 has the settings as given. Those given are then held fixed, unless `search` names them: it maps
    dotted settings to a (low, high) tuple or a list of choices. No trial starts after `minutes`.
    The held-out sessions are only set aside, so that validation is cut from what a run trains on.
    """
    budget = parse(Budget, {"trials": trials, "minutes": minutes, "metric": metric})
    if out is not None and Path(out).exists():
        raise InputError(f"{out} is already taken; choose another name or remove it")
    fixed = merge(read_toml(config) if config else {}, settings or {}, given(algorithm=algorithm, seed=seed))
    plan = configure(None, fixed)
    fixed = merge(fixed, {"algorithm.name": plan.settings.algorithm.name})
    searcher = Searcher(fixed, search or {}, budget.metric)

    dataset, reading = load(data, test, plan.data, items=items)
    check_fit(plan.settings, dataset.catalogue)
    split = split_validation(dataset.catalogue, dataset.train.plays)
    progress = RunProgress("tuning", quiet=quiet)
    progress.say(
        f"{reading.brief()}\nValidating on {len(split.validation):,} of the latest training sessions"
    )
    deadline = time.monotonic() + 60 * (budget.minutes or math.inf)
    with progress:
        while len(searcher.rows) < budget.trials and not searcher.exhausted:
            searcher.try_next(split, progress)
            if out is not None and (best := searcher.best):
                _write(Path(out), merge(fixed, searcher.chosen(best)), best, budget.metric)
            if time.monotonic() > deadline:
                break
    if not searcher.best:
        raise RecloopError(f"every trial failed; the first because {searcher.rows[0]['error']}")
    rows = pd.DataFrame(searcher.rows)
    return rows.sort_values(budget.metric, ascending=False, kind="stable", ignore_index=True)


class Searcher:
    """Optuna's TPE over one algorithm's settings."""

    def __init__(self, fixed: Mapping[str, Any], search: Mapping[str, Values], metric: str) -> None:
        self._fixed, self._metric = fixed, metric
        start = self._settings({})
        self._space = search_space(start.algorithm.name, flatten(fixed), search)
        self._distributions = {key: distribution(key, values) for key, values in self._space.items()}
        for key, values in self._space.items():
            for value in values:
                self._settings({key: value})  # A wrong range is refused now, and not hours from now.
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=start.seed % 2**32, n_startup_trials=RANDOM_TRIALS)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self.rows: list[dict[str, Any]] = []
        self.exhausted = False

    @property
    def best(self) -> dict[str, Any] | None:
        return max(
            (row for row in self.rows if not row["error"]), key=lambda r: r[self._metric], default=None
        )

    def chosen(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return {key: row[key] for key in self._space}

    def try_next(self, split: Split, progress: RunProgress) -> None:
        """Add a row, unless Optuna has nothing new to propose."""
        if not self.rows:
            self._try({}, split, progress)
            return
        for _ in range(100):
            trial = self._study.ask(self._distributions)
            row = next((row for row in self.rows if self.chosen(row) == trial.params), None)
            known, row = row is not None, row or self._try(trial.params, split, progress)
            # A failure counts as the worst result, so that the search keeps away from it.
            self._study.tell(trial, 0 if row["error"] else row[self._metric])
            if not known:
                return
        self.exhausted = True

    def _settings(self, values: Mapping[str, Any]) -> Settings:
        return configure(None, self._fixed, values).settings

    def _try(self, values: Mapping[str, Any], split: Split, progress: RunProgress) -> dict[str, Any]:
        settings, number, began = self._settings(values), len(self.rows) + 1, time.perf_counter()
        model = build_recommender(settings, lambda line: progress.note(f"trial {number}: {line}"))
        hit_rate, mrr, error = math.nan, math.nan, ""
        try:
            model.fit(split.log)
            hit_rate, mrr = next_item_accuracy(model, split.validation, settings.seed)
        except RecloopError as failure:
            error = str(failure)
        progress.say(f"Trial {number}: " + (error or f"hr@20 {hit_rate:.4f}, mrr@20 {mrr:.4f}"))
        resolved = flatten(settings.model_dump())
        row: dict[str, Any] = {"trial": number, "hr@20": hit_rate, "mrr@20": mrr}
        row |= {key: resolved.get(key) for key in self._space}
        self.rows.append(row | {"seconds": round(time.perf_counter() - began, 3), "error": error})
        return self.rows[-1]


def _write(path: Path, settings: Mapping[str, Any], row: Mapping[str, Any], metric: str) -> None:
    # TOML has no null, and leaving a setting out means the same.
    present = merge({key: value for key, value in flatten(settings).items() if value is not None})
    with whole_file(path) as file:
        heading = f"# Found by recloop tune: {metric} {row[metric]:.4f} on the validation split.\n"
        file.write((heading + tomlkit.dumps(present)).encode())
