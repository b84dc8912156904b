"""The search itself."""

import math
import time
from collections.abc import Mapping
from typing import Any

import optuna

from recloop.configure import configure
from recloop.progress import RunProgress
from recloop.tuning.accuracy import measure
from recloop.tuning.spaces import Values, distribution, search_space
from recloop.tuning.validation import ValidationSplit
from recloop_schemas.errors import RecloopError
from recloop_schemas.settings.nesting import flatten
from recloop_schemas.settings.run import Settings

RANDOM_TRIALS = 6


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

    def try_next(self, split: ValidationSplit, progress: RunProgress) -> None:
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

    def _try(
        self, values: Mapping[str, Any], split: ValidationSplit, progress: RunProgress
    ) -> dict[str, Any]:
        settings, number, began = self._settings(values), len(self.rows) + 1, time.perf_counter()
        hit_rate, mrr, error = math.nan, math.nan, ""
        try:
            hit_rate, mrr, *_ = measure(
                settings, *split, lambda line: progress.note(f"trial {number}: {line}")
            )
        except RecloopError as failure:
            error = str(failure)
        progress.say(f"Trial {number}: " + (error or f"hr@20 {hit_rate:.4f}, mrr@20 {mrr:.4f}"))
        resolved = flatten(settings.model_dump())
        row: dict[str, Any] = {"trial": number, "hr@20": hit_rate, "mrr@20": mrr}
        row |= {key: resolved.get(key) for key in self._space}
        self.rows.append(row | {"seconds": round(time.perf_counter() - began, 3), "error": error})
        return self.rows[-1]
