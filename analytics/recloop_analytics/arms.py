"""An arm: runs that differ only in their seed, and their means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from recloop_analytics.measures import MEASURES
from recloop_analytics.statistics import Estimate, estimate
from recloop_schemas.data.arrays import Floats

Row: TypeAlias = Mapping[str, Any]
SessionScores: TypeAlias = Mapping[str, Floats]
"""The columns of a run's `session_accuracy`, each as (iterations, held-out sessions)."""

TEXT, COUNT, REAL = pa.string(), pa.int32(), pa.float64()
SUMMARY = pa.schema(
    {"arm": TEXT, "iteration": COUNT, "metric": TEXT, "seeds": COUNT}
    | dict.fromkeys(("mean", "low", "high"), REAL)
    | {"round": COUNT}
)


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    curves: Mapping[int, Sequence[Row]]
    """For each seed, the metrics of each iteration."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """By dotted name, with `rounds`, and with a hash as `data`."""
    session_scores: Callable[[], Mapping[int, SessionScores]] = dict
    """Reads those of each seed. They are too large to keep for all the arms of a study."""
    untested: str | None = None
    """Why the accuracy test says nothing of this arm's playlists, if it does not."""
    real: Mapping[str, float] = field(default_factory=dict)
    """The real log's own value, for the metrics that have one."""

    @property
    def last(self) -> int:
        return min(len(curve) for curve in self.curves.values()) - 1

    @property
    def every(self) -> int:
        """Rounds from one iteration to the next."""
        return int(self.settings.get("retraining.every", 1))

    def values(self, metric: str, iteration: int) -> dict[int, float]:
        """By seed, where the metric has a value."""
        values = {seed: curve[iteration].get(metric) for seed, curve in self.curves.items()}
        return {seed: value for seed, value in values.items() if value is not None}

    def curve(self, metric: str) -> dict[int, Estimate]:
        """For each iteration at which the metric has a value."""
        return self._accuracy_curves[metric] if metric in self._accuracy_curves else self._curve(metric, {})

    @cached_property
    def _accuracy_curves(self) -> dict[str, dict[int, Estimate]]:
        scores = self.session_scores() if len(self.curves) > 1 else {}
        return {name: self._curve(name, scores) for name, measure in MEASURES.items() if measure.held_out}

    def _curve(self, metric: str, scores: Mapping[int, SessionScores]) -> dict[int, Estimate]:
        return {
            at: estimate(list(values.values()), session_parts(scores, list(values), metric, at))
            for at in range(self.last + 1)
            if (values := self.values(metric, at))
        }


def session_parts(
    scores: Mapping[int, SessionScores], seeds: Sequence[int], metric: str, iteration: int
) -> Floats | None:
    """(seeds, sessions): what each held-out session adds to the metric's error, to first order.

    A session with many queries weighs more, and F1 follows precision and recall by the delta method.
    """

    def mean_and_parts(run: SessionScores, column: str) -> tuple[float, Floats]:
        weights, values = run["queries"][iteration], run[column][iteration]
        mean = np.average(values, weights=weights)
        return mean, weights / weights.mean() * (values - mean)

    def parts(run: SessionScores) -> Floats:
        if metric != "f1":
            return mean_and_parts(run, metric)[1]
        (precision, of_precision), (recall, of_recall) = (
            mean_and_parts(run, name) for name in ("precision", "recall")
        )
        return 2 * (recall**2 * of_precision + precision**2 * of_recall) / ((precision + recall) ** 2 or 1)

    return np.array([parts(scores[seed]) for seed in seeds]) if scores else None


def summarise(arms: Sequence[Arm]) -> pa.Table:
    rows = []
    for arm in arms:
        names = dict.fromkeys(name for curve in arm.curves.values() for row in curve for name in row)
        curves = {name: arm.curve(name) for name in names if name != "iteration"}
        rows += [
            {"arm": arm.name, "iteration": at, "round": at * arm.every, "metric": metric}
            | {"seeds": curve[at].seeds, "mean": curve[at].mean, **curve[at].interval}
            for at in range(arm.last + 1)
            for metric, curve in curves.items()
            if at in curve
        ]
    return pa.Table.from_pylist(rows, SUMMARY)
